"""A few invented synsets in WordNet's database format."""

SYNSETS = {
    "noun": [
        "00000001 06 n 02 Car 0 auto 0 002 @ 00000002 n 0000 + 00000001 v 0101 | a thing",
        "00000002 06 n 01 motor_vehicle 0 001 ~ 00000001 n 0000 | a wider thing",
    ],
    "verb": ["00000001 38 v 01 drive 0 001 + 00000001 n 0101 01 + 02 00 | to go"],
    "adj": [
        "00000001 00 a 02 happy 0 glad(p) 0 002 ! 00000002 a 0101 & 00000003 s 0000 | up",
        "00000002 00 a 01 sad 0 001 ! 00000001 a 0101 | down",
        "00000003 00 s 01 jolly 0 001 & 00000001 a 0000 | far up",
    ],
    "adv": ["00000001 02 r 01 well 0 000 | in a good way"],
}


def write_wordnet(folder):
    folder.mkdir(parents=True)
    for part, lines in SYNSETS.items():
        (folder / f"data.{part}").write_text("  1 A licence\n" + "  \n".join(lines) + "\n")
