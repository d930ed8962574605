"""Tables as people save them: CSV, Excel, Parquet and DataFrames."""
