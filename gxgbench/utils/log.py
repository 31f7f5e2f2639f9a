"""The package's logger, which escapes the control characters of each message."""

import logging

from gxgbench.utils.escaping import escape_text


def _escape_record(record: logging.LogRecord) -> bool:
    record.msg = escape_text(record.getMessage())
    record.args = ()
    return True


logger = logging.getLogger("gxgbench")
logger.addFilter(_escape_record)
