(** Extends the tactic of [Agreement.v] to the formulas that [OperatorSamples.v] compares. *)

From Tileproof.Bounds Require Export ProductFormulas GradientFormulas RequantiseFormulas Agreement.

Ltac unfold_operators :=
  cbv beta iota zeta delta [
    products_underflow serial_products bounded_products in_halves blocks_bound
    vanishing_distance in_levels most_in_levels in_row_sum logarithm_bound in_probability
    probability_bound in_recomputed recomputed_share gradient_underflow in_saved stretch
    in_saved_term in_saved_sum in_scaling requantised_bound in_biased in_activation
    float_bias_bound in_swiglu swiglu_bound row_scale_bound in_row_scale in_quotient
    row_value_bound scan_bound];
  repeat match goal with
  | |- context [product_depth ?k] =>
      let d := eval vm_compute in (product_depth k) in change (product_depth k) with d
  end.

Ltac take_minima :=
  repeat match goal with
  | |- context [Rmin ?x ?y] =>
      (rewrite (Rmin_left x y) by at_most) || (rewrite (Rmin_right x y) by at_most)
  end.

Lemma half_ulp_in e x : bpow radix2 (e - 1) <= x -> x < bpow radix2 e ->
  ulp radix2 (exponents F16) x = bpow radix2 (exponents F16 e).
Proof.
  intros. pose proof (bpow_gt_0 radix2 (e - 1)). rewrite ulp_neq_0 by lra. unfold cexp.
  now rewrite (mag_unique_pos radix2 x e).
Qed.

(** Tries the binades from 2^[e] downwards. *)
Ltac find_ulp x e :=
  let below_e := eval vm_compute in (e - 1)%Z in
  let step := eval vm_compute in (exponents F16 e) in
  (rewrite (half_ulp_in e x) by (change (e - 1)%Z with below_e; at_most || below);
   change (exponents F16 e) with step) ||
  lazymatch e with (-20)%Z => fail | _ => find_ulp x below_e end.

Ltac evaluate_operator :=
  unfold_operators; unfold_formulas; take_branches; take_minima; take_branches;
  try match goal with |- context [ulp _ _ ?x] => find_ulp x 7%Z end;
  lazymatch goal with
  | |- _ /\ _ => interval || interval with (i_prec 70)
  | |- _ => at_most || below
  end.
