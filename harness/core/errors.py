"""The errors that users see as one message, without a traceback."""


class InputError(Exception):
    """Something the user can mend. The message says where, what was found, and what to do."""


class NotApplicable(Exception):
    """This data or model cannot support the measurement asked for. A claim that meets it is skipped."""


class NotStored(InputError):
    """Only what is stored may be used, and the store lacks this."""
