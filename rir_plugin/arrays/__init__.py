"""Array types that know nothing of users or items: CSR rows, copy-on-write tables, packed bits."""
