import Numbers

def main (arguments : List String) : IO Unit := do
  let count := (arguments.head?.bind String.toNat?).getD 500000
  let sorted := (scrambled count).mergeSort
  IO.println s!"sorted {sorted.length} numbers; arguments: {arguments}"
