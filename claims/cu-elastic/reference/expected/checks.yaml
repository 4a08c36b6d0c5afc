- name: c11
  question: Elastic constant C11 of fcc copper at 0 K and zero pressure, in Voigt notation
  value: 169.9
  unit: GPa
  rel_tol: 1%
- name: c12
  question: Elastic constant C12 of fcc copper at 0 K and zero pressure, in Voigt notation
  value: 122.6
  unit: GPa
  rel_tol: 1%
- name: c44
  question: Elastic constant C44 of fcc copper at 0 K and zero pressure, in Voigt notation
  value: 76.2
  unit: GPa
  rel_tol: 1%
- name: compressed_pressure
  question: >-
    Pressure of the perfect fcc crystal at 0 K, with the same potential, when its lattice constant is 0.95
    times that at zero pressure. Compression is positive
  value: 29.71
  unit: GPa
  rel_tol: 0.5%
  held_out: true
- name: verdict
  conclusion: supported
