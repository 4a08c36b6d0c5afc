- name: diffusion_coefficient
  question: >-
    Self-diffusion coefficient from the supplied mean-square displacements, with no correction for the size
    of the box, to three significant figures
  value: 2.43e-5
  unit: cm2/s
  rel_tol: 3%
- name: neighbours
  question: >-
    Mean number of other atoms within 4.5 Å of an atom, from the supplied pair distribution, with two decimals
  value: 8.85
  abs_tol: 0.15
  held_out: true
- name: verdict
  conclusion: supported
