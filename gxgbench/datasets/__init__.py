"""Reading of users' data: `formats` parses files into `RawTable`s, from which `loader` builds a `Dataset`."""
