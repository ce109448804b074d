"""`check`: the cases that an audit records, and replaying them on a later model."""
