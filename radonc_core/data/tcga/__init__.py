"""TCGA patients, from files in three formats or from cBioPortal."""
