/-- `count` numbers in no order, the same ones every time. -/
def scrambled (count : Nat) : List Nat := Id.run do
  let mut numbers := []
  let mut state := 1
  for _ in [0:count] do
    for _ in [0:16] do
      state := state * 48271 % 2147483647
    numbers := state :: numbers
  return numbers
