"""The kinds of loop. Each is a module or package with a `WATCH`; see `base.Watch`."""
