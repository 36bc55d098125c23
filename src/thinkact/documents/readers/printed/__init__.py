"""Text that is only placed on a page, as in a PDF or a scan, put back into lines, tables and paragraphs."""
