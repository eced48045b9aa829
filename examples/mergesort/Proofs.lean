import Numbers

def double : Nat → Nat
  | 0 => 0
  | n + 1 => double n + 2

theorem double_eq (n : Nat) : double n = 2 * n := by
  induction n with
  | zero => rfl
  | succ n step => simp [double, step, Nat.mul_succ]

set_option maxRecDepth 20000 in
theorem double_bound (x : Nat) (small : x < 2000) : x < double 1000 := by
  have value : double 1000 = 2000 := by
    simp [double]
  omega

theorem first_are_positive : (scrambled 12).all (· > 0) := by
  decide +kernel

#eval (scrambled 20000).length
