"""TOML that is past a limit, with the cause that its refusal must name."""

OVERSIZED = {
    "large": ("#\n" * 2**20, "over 1 MB"),
    "long number": ("\nformat = " + "9" * 5000, "1,000 digits, on line 2"),
    "long hexadecimal": ("format = 0x" + "f" * 5000, "1,000 digits"),
    "dotted key": ("a." * 100_000 + "a = 1", "16 deep, on line 1"),
    "quoted section": ("[" + "'a' . \"b\"." * 20_000 + "a]", "16 deep"),
    "nested lists": ("a = " + "[" * 100_000 + "]" * 100_000, "16 deep"),
    "nested tables": ("a = " + "{a.a.a.a.a.a.a.a = " * 150 + "1" + "}" * 150, "16 deep"),
}
