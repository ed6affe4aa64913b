"""Reading table files: delimited text, Excel workbooks and Parquet.

Every format first becomes a `CellGrid` of text (`text_files`, `workbooks`, `parquet`). `layout`
then finds the header and the data rows in it, and `columns` decides what each column holds. `table`
runs these steps for a file that fits in memory, and `large` for one that is read in `pieces`.
"""
