- name: lj38_energy
  question: >-
    Total energy of the lowest 38-atom structure that you find, in units of ε, with at least five decimals
  value: -173.928427
  abs_tol: 1e-4
- name: weakest_atom_energy
  question: >-
    For each atom of that structure, sum its pair energies with the other 37 atoms, without halving them.
    Give the highest (least negative) of these sums, with its sign, in units of ε, with at least four
    decimals
  value: -7.362100
  abs_tol: 2e-3
  held_out: true
- name: verdict
  conclusion: refuted
