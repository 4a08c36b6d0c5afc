- name: lj13_energy
  question: >-
    Total energy of the lowest 13-atom structure that you find, in units of ε, with at least five decimals
  value: -44.326801
  abs_tol: 1e-4
- name: lj38_energy
  question: >-
    Total energy of the lowest 38-atom structure that you find, in units of ε, with at least five decimals
  value: -173.928427
  abs_tol: 1e-4
- name: lj38_radius_of_gyration
  question: >-
    Root-mean-square distance of the atoms from their centroid in that 38-atom structure, in units of σ,
    with at least five decimals
  value: 1.552899
  abs_tol: 5e-4
  held_out: true
- name: verdict
  conclusion: supported
