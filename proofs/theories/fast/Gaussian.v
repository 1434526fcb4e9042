(** [probability], which is defined by an integral from zero, is symmetric and tends to 1.

    This is the Gaussian integral, by differentiating under an integral sign. *)

From Coquelicot Require Import Coquelicot.
From Interval Require Import Tactic.
From Tileproof.Bounds Require Export Slopes.

Lemma exp_monotone x y : x <= y -> exp x <= exp y.
Proof. intros [L%exp_increasing | ->]; lra. Qed.

Lemma constant (f : R -> R) : (forall x, is_derive f x 0) -> forall x, f x = f 0.
Proof. intros H x. destruct (mean_value f (fun _ => 0) H 0 x) as (_ & _ & E). lra. Qed.

Lemma ex_probability_derivative (x : R) : ex_derive (fun x : R => probability x) x.
Proof. eexists. apply probability_derivative. Qed.

Lemma probability_slope (x : R) : Derive (fun x : R => probability x) x = density x.
Proof. apply is_derive_unique, probability_derivative. Qed.

Lemma probability_opp z : probability (- z) = 1 - probability z.
Proof.
  assert (H : forall x, is_derive (fun x => probability x + probability (- x)) x 0).
  { intros x. auto_derive; [auto using ex_probability_derivative |]. rewrite !probability_slope.
    unfold density. rewrite Rmult_opp_opp. ring. }
  pose proof (constant _ H z) as E. cbv beta in E. rewrite Ropp_0, probability_zero in E. lra.
Qed.

Definition bell x t := exp (- (x * x * (1 + t * t)) * / 2).

Definition remainder x : R := RInt (fun t => bell x t / (1 + t * t)) 0 1.

Lemma remainder_exists x : ex_RInt (fun t => bell x t / (1 + t * t)) 0 1.
Proof.
  apply (ex_RInt_continuous (V := R_CompleteNormedModule)). intros t _.
  apply (ex_derive_continuous (fun t => bell x t / (1 + t * t))). unfold bell. auto_derive. nra.
Qed.

Lemma bell_densities x t : bell x t = 2 * PI * density x * density (x * t).
Proof.
  pose proof PI_RGT_0. assert (0 < sqrt (2 * PI)) by (apply sqrt_lt_R0; lra). unfold bell, density.
  replace (- (x * x * (1 + t * t)) * / 2) with (- (x * x) / 2 + - (x * t * (x * t)) / 2) by field.
  rewrite exp_plus. rewrite <- (sqrt_sqrt (2 * PI)) at 1 by lra. field. lra.
Qed.

Lemma remainder_derivative (x : R) :
  is_derive (fun x : R => remainder x) x (- (2 * PI) * density x * (probability x - 1 / 2)).
Proof.
  assert (D : forall x t : R, is_derive (fun x => bell x t / (1 + t * t)) x (- x * bell x t)).
  { intros y t. unfold bell. auto_derive; [easy | field; nra]. }
  replace (- (2 * PI) * _ * _)
    with (RInt (fun t => Derive (fun x => bell x t / (1 + t * t)) x) 0 1).
  - apply (is_derive_RInt_param (fun x t => bell x t / (1 + t * t))).
    + apply filter_forall. intros y t _. eexists. apply D.
    + intros t _.
    apply (continuity_2d_pt_ext (fun x t => - x * bell x t));
      [intros; symmetry; apply is_derive_unique, D |].
      apply continuity_2d_pt_mult; [apply continuity_2d_pt_opp, continuity_2d_pt_id1 |].
      apply (continuity_1d_2d_pt_comp exp); [apply derivable_continuous_pt, derivable_pt_exp |].
      auto 10 using continuity_2d_pt_mult, continuity_2d_pt_opp, continuity_2d_pt_plus,
        continuity_2d_pt_const, continuity_2d_pt_id1, continuity_2d_pt_id2.
    + apply filter_forall, remainder_exists.
  - rewrite (RInt_ext _ (fun t => - x * bell x t)) by (intros; apply is_derive_unique, D).
    set (g t := - (2 * PI) * density x * probability (x * t)). transitivity (g 1 - g 0).
    2: { unfold g. rewrite Rmult_1_r, Rmult_0_r, probability_zero. lra. }
    apply is_RInt_unique, (is_RInt_derive g); intros t _.
    + unfold g. auto_derive; [auto using ex_probability_derivative |].
    rewrite probability_slope, bell_densities. ring.
    + apply (ex_derive_continuous (fun t => - x * bell x t)). unfold bell. now auto_derive.
Qed.

Lemma remainder_zero : remainder 0 = PI / 4.
Proof.
  replace (PI / 4) with (atan 1 - atan 0) by (rewrite atan_1, atan_0; ring). unfold remainder.
  rewrite (RInt_ext _ (fun t => / (1 + t * t))).
  - apply is_RInt_unique, (is_RInt_derive atan); intros t _; [apply is_derive_atan |].
    apply (ex_derive_continuous (fun t => / (1 + t * t))). auto_derive. nra.
  - intros t _. unfold bell. rewrite !Rmult_0_l, Ropp_0, Rmult_0_l, exp_0. apply Rmult_1_l.
Qed.

Lemma probability_limit x : 0 <= x -> Rabs (1 - probability x) <= exp (- (x * x) / 2).
Proof.
  intros X. set (f x := PI * ((probability x - 1 / 2) * (probability x - 1 / 2)) + remainder x).
  assert (E : f x = f 0).
  { apply constant. intros y. pose proof (remainder_derivative y) as D. unfold f.
    auto_derive; [repeat split; auto using ex_probability_derivative; eexists; exact D |].
    rewrite probability_slope, (is_derive_unique _ _ _ D). ring. }
  unfold f in E. rewrite probability_zero, remainder_zero in E.
  assert (B : Rabs (remainder x) <= (1 - 0) * exp (- (x * x) / 2)).
  { apply abs_RInt_le_const; [lra | apply remainder_exists |]. intros t _.
    pose proof (Rle_0_sqr t) as T. pose proof (Rle_0_sqr (x * t)) as XT. unfold Rsqr in *.
    assert (0 < bell x t <= exp (- (x * x) / 2)).
    { split; [apply exp_pos |]. apply exp_monotone. lra. }
    rewrite Rabs_pos_eq; [apply quotient_le | apply le_quotient]; nra. }
  assert (Half : 1 / 2 <= probability x).
  { destruct (mean_value _ _ probability_derivative 0 x) as (c & _ & M).
    rewrite probability_zero in M.
    pose proof (density_pos c). clear E B. nra. }
  replace (remainder x) with ((1 - probability x) * (PI * probability x)) in B by lra.
  assert (1 <= PI * probability x) by (pose proof PI2_1; clear E B; nra).
  rewrite Rabs_mult, (Rabs_pos_eq (PI * _)) in B by lra. pose proof (Rabs_pos (1 - probability x)).
  clear E. nra.
Qed.
