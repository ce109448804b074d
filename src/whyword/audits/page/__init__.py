"""An audit as sentences, tables, a page and files."""
