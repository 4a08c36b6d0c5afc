"""Small PDFs written operator by operator, for cases that no typesetter would produce."""

import zlib

FONTS = {"F": "Helvetica", "B": "Helvetica-Bold", "Pi": "AdvPi1", "Text": "AdvP4DF60E"}
LOCK = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >> /ID [<01> <01>]"
PICTURE = "q 612 0 0 792 0 0 cm BI /W 2 /H 2 /BPC 8 /CS /G /F /AHx ID 20 80 c0 40 > EI Q\n"


def text(words, x=72, y=700, size=10, font="F"):
    return f"BT /{font} {size} Tf {x} {y} Td ({words}) Tj ET\n"


def power(base, exponent, x=72, y=700, size=10):
    raised = f"/F {0.7 * size} Tf {0.36 * size} Ts ({exponent}) Tj 0 Ts"
    return f"BT /F {size} Tf {x} {y} Td ({base}) Tj {raised} ET\n"


def pdf(*pages, page_keys="/MediaBox [0 0 612 792]", trailer_keys="", note=""):
    """`note` goes into a comment: it makes a file distinct, and tells the stand-in worker what to do."""
    fonts = " ".join(
        f"/{key} << /Type /Font /Subtype /Type1 /BaseFont /{name} /Encoding /WinAnsiEncoding >>"
        for key, name in FONTS.items()
    )
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>".encode(),
        f"<< /Font << {fonts} >> >>".encode(),
    ]
    for index, content in enumerate(pages):
        stream = zlib.compress(content.encode("latin-1"))
        keys = f"/Type /Page /Parent 2 0 R /Resources 3 0 R /Contents {5 + 2 * index} 0 R {page_keys}"
        objects.append(f"<< {keys} >>".encode())
        objects.append(
            b"<< /Length %d /Filter /FlateDecode >>\nstream\n%s\nendstream" % (len(stream), stream)
        )
    body = bytearray(f"%PDF-1.4\n%{note}\n".encode())
    table = "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    size = len(objects) + 1
    trailer = f"trailer\n<< /Size {size} /Root 1 0 R {trailer_keys} >>\nstartxref\n{len(body)}\n%%EOF\n"
    return bytes(body) + f"xref\n0 {size}\n{table}{trailer}".encode()


def paper(note="", pages=3):
    return pdf(*(text(f"This is page {number}.") for number in range(1, pages + 1)), note=note)
