"""Computes the width of the valence band at one volume."""

import json

from pw import settings_parser, solve


def main() -> None:
    parser = settings_parser(__doc__)
    parser.add_argument("--volume", type=float, required=True, help="in Å³ per atom")
    args = parser.parse_args()
    if args.shift:
        parser.error("both edges of the band lie at Γ, which a shifted mesh lacks")

    levels = solve(args.volume, args).levels
    width = max(levels) - min(levels)
    args.output.write_text(json.dumps({"levels": levels, "width": width}, indent=2) + "\n")
    print(f"valence band width {width:.4f} eV")


if __name__ == "__main__":
    main()
