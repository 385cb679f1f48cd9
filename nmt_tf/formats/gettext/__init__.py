"""gettext's PO and MO files."""
