- name: total
  question: The sum of the squares from 1 to 10
  value: 385
- name: verdict
  conclusion: supported
