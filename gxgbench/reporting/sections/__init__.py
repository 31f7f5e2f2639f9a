"""The sections of a report, built as blocks of the document model."""
