- name: total
  question: 'The missing value in: The sum of the first ten squares is ___.'
  value: 385
