"""Disease sites, one subpackage and one entry point each."""
