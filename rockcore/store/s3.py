"""A store's objects under an S3 prefix. `Store` documents the methods.

s3fs's `isfile` and `ls` take some failures for absence, so lookups here are S3's own requests.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rockcore.common.errors import BadInput, RockcoreError

_PROBE = ".create-probe"
_EXPIRED = ("ExpiredToken", "ExpiredTokenException", "TokenRefreshRequired")
_NAME_TAKEN = ("PreconditionFailed", "ConditionalRequestConflict", "412")
# The endpoints and stores that have passed the probe in this process.
_PROBED: set[tuple[str, str]] = set()


class Refused(RockcoreError, PermissionError):
    """The server refuses the keys, or has no such bucket. Trying again would not help."""


class Unavailable(RockcoreError, OSError):
    """The server failed or did not answer. Tasks try again."""


class Prefix:
    """The objects under `s3://BUCKET/PREFIX`."""

    def __init__(self, url: str) -> None:
        import fsspec

        self.url = url
        # Without a cache of listings, a running process sees what others commit.
        self._files, self._root = fsspec.url_to_fs(url, use_listings_cache=False)
        self._bucket, _, prefix = self._root.partition("/")
        self._prefix = f"{prefix}/" if prefix else ""

    def check_reads(self) -> None:
        try:
            next(self._pages("", MaxKeys=1))
        except Refused as error:
            raise BadInput(str(error)) from None

    def check_commits(self) -> None:
        with self._explained():
            probed = (self._files.s3.meta.endpoint_url, self.url)
            if probed in _PROBED:
                return
            try:
                is_safe = not (self._create(_PROBE, b"1") and self._create(_PROBE, b"2"))
            except OSError as error:
                if _code(error) not in ("NotImplemented", "501"):
                    raise
                is_safe = False
        if not is_safe:
            raise BadInput(
                f"The S3 server of {self.url} does not honour If-None-Match, so two writers could "
                "overwrite each other's commits. Upgrade it, or use another server or a folder."
            )
        _PROBED.add(probed)

    def exists(self, key: str) -> bool:
        try:
            with self._explained():
                self._files.call_s3("head_object", Bucket=self._bucket, Key=self._prefix + key)
        except FileNotFoundError:
            return False
        except OSError:
            next(self._pages(key, MaxKeys=1))  # an answer to HEAD has no body to name the cause
            raise
        return True

    def names(self, folder: str) -> list[str]:
        return list(self.entries(folder))

    def entries(self, folder: str) -> dict[str, tuple[Any, ...] | None]:
        start = len(f"{self._prefix}{folder}/")
        found: dict[str, tuple[Any, ...] | None] = {}
        for page in self._pages(f"{folder}/", Delimiter="/"):
            for item in page.get("CommonPrefixes", []):
                found[item["Prefix"][start:-1]] = None
            for item in page.get("Contents", []):
                found[item["Key"][start:]] = item["Size"], item.get("ETag")
        return found

    def stamps(self, key: str) -> Iterator[tuple[str, list[Any]]]:
        for item in self._at_or_under(key):
            if not item["Key"].endswith("/"):
                yield item["Key"].removeprefix(self._prefix), [item["Size"], None, item.get("ETag")]

    def listing(self, folder: str) -> Iterator[tuple[str, int, float]]:
        for item in self._at_or_under(folder):
            if not item["Key"].endswith("/"):
                key = item["Key"].removeprefix(self._prefix)
                yield key, item["Size"], item["LastModified"].timestamp()

    def get_many(self, keys: Sequence[str]) -> list[bytes]:
        paths = [f"{self._root}/{key}" for key in keys]
        with self._explained():
            # With more than one stream for an object, s3fs first sends HEAD to learn its size.
            return self._files.cat_ranges(paths, None, None, on_error="raise", max_concurrency=1)

    def put_many(self, objects: Mapping[str, bytes], flush: bool) -> None:
        if objects:
            self.check_commits()
            with self._explained():
                self._files.pipe({f"{self._root}/{key}": objects[key] for key in objects})

    def create(self, key: str, content: bytes) -> bool:
        self.check_commits()
        with self._explained():
            return self._create(key, content)

    def delete_many(self, keys: Sequence[str]) -> None:
        # One at a time: a request for many answers 200 even where some were refused.
        for key in keys:
            with self._explained():
                self._files.call_s3("delete_object", Bucket=self._bucket, Key=self._prefix + key)

    def _at_or_under(self, key: str) -> list[dict[str, Any]]:
        if found := self._under(key):
            return found
        first = next(self._pages(key, MaxKeys=1)).get("Contents", [])
        return [item for item in first if item["Key"] == self._prefix + key]

    def _under(self, folder: str) -> list[dict[str, Any]]:
        return [item for page in self._pages(f"{folder}/") for item in page.get("Contents", [])]

    def _create(self, key: str, content: bytes) -> bool:
        try:
            self._files.pipe_file(f"{self._root}/{key}", content, mode="create")
        except OSError as error:
            if _code(error) in _NAME_TAKEN:
                return False
            raise
        return True

    def _pages(self, start: str, **options: Any) -> Iterator[dict[str, Any]]:
        """Yield the listing of the keys that begin with `start`, page by page."""
        options |= {"Bucket": self._bucket, "Prefix": self._prefix + start}
        while True:
            with self._explained():
                page = self._files.call_s3("list_objects_v2", **options)
            yield page
            if not page.get("IsTruncated"):
                return
            options["ContinuationToken"] = page["NextContinuationToken"]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turn each failure, except an absent object, into an error that names its cause."""
        from botocore.exceptions import BotoCoreError, NoCredentialsError

        try:
            yield
        except (OSError, BotoCoreError) as error:
            code = _code(error)
            if code == "NoSuchBucket":
                raise Refused(
                    f"There is no bucket {self._bucket!r}. Create it, or correct the store."
                ) from None
            if isinstance(error, FileNotFoundError):
                raise
            if code in _EXPIRED or (isinstance(error, BotoCoreError) and "expired" in str(error)):
                why = "The token has expired. Renew AWS_SESSION_TOKEN, or log in again."
            elif code == "RequestTimeTooSkewed":
                why = "This machine's clock is too far from the server's (clock skew). Set it."
            elif code == "InvalidToken" or isinstance(error, PermissionError | NoCredentialsError):
                why = (
                    "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or the profile or role in "
                    "use, and what it may do."
                )
            else:
                raise Unavailable(f"The store {self.url} does not answer: {error}") from error
            raise Refused(f"Access to {self.url} is denied. {why}") from None


def _code(error: Exception) -> str:
    """Return the S3 error code behind one of s3fs's errors, or an empty text."""
    return getattr(error.__cause__, "response", {}).get("Error", {}).get("Code", "")
