// Lets files and whole folders be dropped on the form before this script. It works without, too.
const form = document.currentScript.previousElementSibling;
const [files, folder] = form.querySelectorAll("input[type=file]");
const notice = form.querySelector("[role=status]");
const limits = notice.textContent;

// Each file is named by its path, which is how a form sends a folder.
async function* filesIn(entry) {
  if (entry.isFile) {
    const file = await new Promise((...settle) => entry.file(...settle));
    yield new File([file], entry.fullPath.slice(1));
    return;
  }
  const reader = entry.createReader();
  // A folder is listed a hundred entries at a time.
  for (let batch; (batch = await new Promise((...settle) => reader.readEntries(...settle))).length; ) {
    for (const inner of batch) yield* filesIn(inner);
  }
}

form.addEventListener("submit", (event) => {
  const bytes = [...files.files, ...folder.files].reduce((sum, file) => sum + file.size, 0);
  // The server would refuse it too, but a browser that is still sending shows no answer.
  const isTooLarge = bytes > Number(form.dataset.mostBytes);
  if (isTooLarge) event.preventDefault();
  notice.textContent = isTooLarge ? `That is ${Math.ceil(bytes / 2 ** 20)} MiB. ${limits}` : "Sending and reading…";
});

document.addEventListener("dragover", (event) => {
  event.preventDefault();
  form.classList.add("over");
});
document.addEventListener("dragleave", () => form.classList.remove("over"));
document.addEventListener("drop", async (event) => {
  const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  form.classList.remove("over");
  if (!items.length) return;
  event.preventDefault();
  const dropped = new DataTransfer();
  for (const each of items.map((item) => item.webkitGetAsEntry() ?? item.getAsFile())) {
    for await (const file of each instanceof File ? [each] : filesIn(each)) dropped.items.add(file);
  }
  [files.files, folder.value] = [dropped.files, ""];
  form.requestSubmit();
});
