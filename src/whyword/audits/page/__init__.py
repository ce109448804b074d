"""An audit as a page. It reads only the stored records, so a folder gives the same page as the audit that wrote it."""
