"""`audit`: what is wrong with a model. Each check is a file in checks/, and gives a `CheckResult`."""
