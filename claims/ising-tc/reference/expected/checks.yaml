- name: critical_temperature
  question: >-
    Critical temperature as your simulation estimates it, in units of J/k_B, with at least three decimals
  value: 2.269
  abs_tol: 0.01
- name: magnetisation
  question: >-
    Thermal average of |sum of the spins| / 1024 on the periodic 32 × 32 lattice at a temperature of
    2.29 J/k_B, with a standard error below 0.003
  value: 0.5975
  abs_tol: 0.01
  held_out: true
- name: verdict
  conclusion: supported
