- name: volume
  question: Equilibrium volume per atom of diamond-cubic silicon, from the fitted equation of state
  value: 20.453
  unit: Å3/atom
  rel_tol: 0.5%
- name: bulk_modulus
  question: Bulk modulus at that volume, from the same fit
  value: 88.545
  unit: GPa
  rel_tol: 3%
- name: valence_width
  question: >-
    Highest minus lowest of the four occupied Kohn-Sham eigenvalues at Γ in the two-atom primitive cell, at a
    volume of 18.5 Å³ per atom, with the paper's functional and pseudopotential, to at least two decimals
  value: 12.525
  unit: eV
  abs_tol: 0.03
  held_out: true
- name: verdict
  conclusion: supported
