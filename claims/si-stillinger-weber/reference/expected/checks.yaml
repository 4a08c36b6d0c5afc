- name: c11
  question: Elastic constant C11 of diamond-cubic silicon at 0 K and zero pressure, in Voigt notation
  value: 151.4
  unit: GPa
  rel_tol: 0.5%
- name: c12
  question: Elastic constant C12 of diamond-cubic silicon at 0 K and zero pressure, in Voigt notation
  value: 76.4
  unit: GPa
  rel_tol: 0.5%
- name: c44
  question: Elastic constant C44 of diamond-cubic silicon at 0 K and zero pressure, in Voigt notation
  value: 56.4
  unit: GPa
  rel_tol: 0.5%
- name: large_shear_stress
  question: >-
    Magnitude of the Cauchy stress component σ_xy at 0 K, with the same potential, when the zero-pressure
    cell is sheared by x → x + 0.15 y along its cubic axes and held so, with the atoms treated as for C44
  value: 7.955
  unit: GPa
  rel_tol: 0.5%
  held_out: true
- name: verdict
  conclusion: supported
