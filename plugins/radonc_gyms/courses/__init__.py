"""Simulators of a course of treatment, each judged by tumour control without complications."""
