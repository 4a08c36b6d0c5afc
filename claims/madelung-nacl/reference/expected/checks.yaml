- name: madelung_constant
  question: >-
    Madelung constant of rock salt, referred to the nearest-neighbour distance, as a positive number with at
    least seven decimals
  value: 1.747564594633
  abs_tol: 1e-6
- name: interstitial_potential
  question: >-
    Electrostatic potential of all the ions of the infinite crystal at the point (0.31, 0.17, 0.08) d, where
    d is the nearest-neighbour distance, a cation sits at the origin and the axes are the cubic axes. Take
    the potential's average over a cell as zero. Give it with its sign, in units of e/(4πε₀d), with at least
    six decimals
  value: 1.014239304982
  abs_tol: 1e-5
  held_out: true
- name: verdict
  conclusion: supported
