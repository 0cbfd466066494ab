"""From text to checked domains, problems and options. Needs only Lark."""
