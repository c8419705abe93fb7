"""Tables as people save them: cells, headings and times."""
