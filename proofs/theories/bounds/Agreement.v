(** What it means for a value from the Rust to agree with a formula, and a tactic that decides it.

    The value must be above the formula by the factor that the Rust rounds up with, and hardly more.
    This is a comparison at points, and no proof that the Rust is right everywhere. *)

From Coquelicot Require Export Coquelicot.
From Interval Require Export Tactic.
From Tileproof.Bounds Require Export ScanFormulas EpilogueFormulas.

Definition agrees formula value := 1 + / 2 ^ 37 <= value / formula <= 1 + / 2 ^ 26.

(** For a length whose logarithm the Rust takes from above. *)
Definition roughly_agrees formula value := 1 + / 2 ^ 37 <= value / formula <= 1.0001.

Definition just_below x y := 0 <= y - x <= 1e-9.

(** The Rust's bound is finite exactly where the theorems of the grades apply. *)
Definition is_covered f a order k :=
  IZR (depth order k) * roundoff f < 1 /\ in_merges f a (IZR (depth order k)) <= most_in_merges.

Ltac unfold_formulas :=
  repeat match goal with
  | |- context [depth ?order ?k] => let d := eval vm_compute in (depth order k) in
    change (depth order k) with d
  end;
  cbv beta iota zeta delta [
    agrees roughly_agrees just_below is_covered usable gamma growth compound
    roundoff min_normal loss ieee lost max_finite
    per_log_add_exp in_merges most_in_merges by_rescaling scan_bound
    log2_e stable_ln_2 paper_ln_2 off in_terms stable_argument stable_logarithm stable_bound
    paper_argument paper_logarithm paper_bound in_one_exp lowest_input highest_input
    logistic density probability gelu_slope argument tiny carried in_result underflow cancellation
      gelu_bound
    in_argument degree in_gate logistic_bound allows_no_error rounds_scales epilogue_bound
    count_if ascend_steps ascend_bound];
  repeat match goal with
  | |- context [Z.ltb ?x ?y] => let b := eval vm_compute in (Z.ltb x y) in change (Z.ltb x y) with b
  end;
  cbv beta iota.

Ltac at_most := apply Rminus_le; interval || interval with (i_prec 70).
Ltac below := apply Rminus_lt; interval.

Lemma if_less A x y (yes no : A) : x < y -> (if Rlt_dec x y then yes else no) = yes.
Proof. now destruct Rlt_dec. Qed.

Lemma unless_less A x y (yes no : A) : y <= x -> (if Rlt_dec x y then yes else no) = no.
Proof. destruct Rlt_dec; [lra | easy]. Qed.

Ltac take_branches :=
  repeat match goal with
  | |- context [Req_EM_T ?x 0] => destruct (Req_EM_T x 0); try (exfalso; lra)
  | |- context [Rlt_dec ?x ?y] => (rewrite (if_less _ x y) by below) ||
    (rewrite (unless_less _ x y) by at_most)
  | |- context [Rmax ?x ?y] => (rewrite (Rmax_left x y) by at_most) ||
    (rewrite (Rmax_right x y) by at_most)
  end.

Ltac enclose_integral :=
  try match goal with
  | |- context [RInt ?f ?a ?b] =>
      let H := fresh in
      integral_intro (RInt f a b) with (i_prec 60, i_relwidth 44, i_degree 16) as H;
      revert H; generalize (RInt f a b); refine (fun (area : R) H => _)
  end.

Ltac evaluate :=
  unfold_formulas; take_branches; enclose_integral;
  lazymatch goal with
  | |- _ = _ => reflexivity
  | |- ~ _ => let A := fresh in let B := fresh in intros [A B];
      solve [revert A; (apply Rle_not_lt; at_most) || (apply Rlt_not_le; below) | revert B;
        apply Rlt_not_le; below]
  | |- _ <= ?x <= _ => interval || interval with (i_prec 70) || interval with (i_prec 110)
  | |- _ => split; at_most || below
  end.
