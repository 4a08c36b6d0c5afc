- name: vacancy
  question: Formation energy of one vacancy in fcc copper at 0 K, with at least three decimals
  value: 1.28
  unit: eV
  abs_tol: 0.015
- name: surface
  question: Energy per area of one (111) surface of fcc copper at 0 K, with at least three decimals
  value: 1.24
  unit: J/m2
  abs_tol: 0.01
- name: stacking_fault
  question: Energy per area of one intrinsic stacking fault in fcc copper at 0 K
  value: 45
  unit: mJ/m2
  abs_tol: 1.5
- name: surface_relaxation
  question: >-
    100 (d12 - d)/d, with its sign and at least two decimals, where d12 is the distance between the two
    outermost atomic layers of the unfaulted (111) slab at equilibrium, and d is the distance between (111)
    layers in the perfect crystal
  value: -1.615
  unit: "%"
  abs_tol: 0.06
  held_out: true
- name: verdict
  conclusion: supported
