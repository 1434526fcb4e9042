(** The polynomials of [gmm/normal_tail.rs] against the upper tail of the normal distribution.

    A stand-in P for the Mills ratio has the residual ρ = P′ − aP + 1. The slope of φ·P is then
    φ·(ρ − 1), so φ·P is the tail within the largest |ρ|. Sizes are at most 34. *)

From Coquelicot Require Import Coquelicot.
From Interval Require Import Tactic.
From Tileproof.Fast Require Export Gaussian Horner.

Definition stand_in cs a := let x := PIVOT / (PIVOT + a) in x * polynomial cs (x * 2 - 1).

Definition residual cs y :=
  let x := (y + 1) / 2 in
    1 - (4 * (1 - x) + x * x / 4) * polynomial cs y - x * x * x / 2 * slope cs y.

(** Whether [cs] is within [e], for sizes up to 40. *)
Definition fits cs e :=
  forall y, -0.82 <= y <= 1 -> Rabs (residual cs y) <= e /\ 0.25 <= polynomial cs y <= 1.256.

Lemma mills_fits : fits MILLS 2.2e-13.
Proof.
  intros y Y. unfold residual, MILLS. expand.
  split; [interval with (i_bisect y, i_taylor y, i_degree 12) | interval with (i_bisect y)].
Qed.

Lemma single_mills_fits : fits SINGLE_MILLS 2.39e-7.
Proof.
  intros y Y. unfold residual, SINGLE_MILLS. expand.
  split; [interval with (i_bisect y, i_taylor y, i_degree 8) | interval with (i_bisect y)].
Qed.

Lemma argument_range a : 0 <= a <= 40 -> -0.82 <= PIVOT / (PIVOT + a) * 2 - 1 <= 1.
Proof.
  intros. cut (0.09 <= PIVOT / (PIVOT + a) <= 1); [lra |]. unfold PIVOT.
  split; [apply le_quotient | apply quotient_le]; lra.
Qed.

Lemma stand_in_range cs e a : fits cs e -> 0 <= a <= 40 -> 0.02 <= stand_in cs a <= 1.256.
Proof.
  intros F A%argument_range. destruct (F _ A) as [_ Q]. unfold stand_in. cbv zeta.
  revert A Q. generalize (PIVOT / (PIVOT + a)). intros x. generalize (polynomial cs (x * 2 - 1)).
  intros. nra.
Qed.

Lemma stand_in_change cs w a : 0 <= a < 40 -> exists c, a < c < 40 /\
  density 40 * stand_in cs 40 + w * probability 40 -
    (density a * stand_in cs a + w * probability a) =
  density c * (residual cs (PIVOT / (PIVOT + c) * 2 - 1) - 1 + w) * (40 - a).
Proof.
  intros A. destruct (MVT_cor2 (fun a => density a * stand_in cs a + w * probability a)
    (fun c => density c * (residual cs (PIVOT / (PIVOT + c) * 2 - 1) - 1 + w)) a 40) as (c & E & C);
      [lra | | now exists c].
  intros c C. apply is_derive_Reals. unfold stand_in, residual, PIVOT.
  pose proof (density_derivative c) as D.
  auto_derive.
  - repeat split; try lra; auto using ex_probability_derivative; eexists;
      [exact D | apply polynomial_derivative].
  - rewrite probability_slope, (is_derive_unique _ _ _ (polynomial_derivative _ _)).
    replace (Derive _ c) with (- c * density c) by (symmetry; now apply is_derive_unique).
    unfold Rminus, Rdiv. field. lra.
Qed.

Lemma stand_in_error cs e a : fits cs e -> 1e-15 <= e <= 1e-6 -> 0 <= a <= 34 ->
  within (1.003 * e) (1 - probability a) (density a * stand_in cs a).
Proof.
  intros F E A. set (g := density a * stand_in cs a). set (far := density 40 * stand_in cs 40).
  assert (Sign : forall w, exists k rho, 0 < k /\ - e <= rho <= e /\
    far + w * probability 40 - (g + w * probability a) = k * (rho - 1 + w)).
  { intros w. destruct (stand_in_change cs w a) as (c & C & H); [lra |].
    destruct (F _ (argument_range c ltac:(lra))) as [Rho%Rabs_le_inv _].
    exists (density c * (40 - a)). eexists.
    split; [apply Rmult_lt_0_compat; [apply density_pos | lra] |]. split; [exact Rho |].
    unfold far, g. lra. }
  assert (Up : 0 <= far + (1 + e) * probability 40 - (g + (1 + e) * probability a)).
  { destruct (Sign (1 + e)) as (k & rho & K & Rho & ->). apply Rmult_le_pos; lra. }
  assert (Down : far + (1 - e) * probability 40 - (g + (1 - e) * probability a) <= 0).
  { destruct (Sign (1 - e)) as (k & rho & K & Rho & ->). clear - K Rho. nra. }
  pose proof (stand_in_range cs e a F ltac:(lra)) as P.
  pose proof (stand_in_range cs e 40 F ltac:(lra)) as Q.
  assert (G : 1e-255 <= g)
    by (unfold g, density; revert P; generalize (stand_in cs a); clear - A; intros; interval).
  assert (Far : Rabs far <= 1e-280)
    by (unfold far, density; revert Q; generalize (stand_in cs 40); clear; intros; interval).
  assert (Rest : Rabs (1 - probability 40) <= 1e-280)
    by (apply Rle_trans with (1 := probability_limit 40 ltac:(lra)); clear; interval).
  assert (Small : 1e-280 <= 1e-20 * g) by (clear - G; lra). clear G.
  assert (Pg : 0 <= g) by (clear - P; apply Rmult_le_pos; [left; apply density_pos | lra]).
  apply (fun H => Rle_trans _ _ _ H Small) in Far, Rest. clear Small.
  clearbody g far. clear Sign P Q F A. apply Rabs_le_inv in Rest, Far.
  set (d := probability 40 - probability a).
  assert (D : (1 - e) * d <= g - far <= (1 + e) * d) by (unfold d; lra).
  replace (1 - probability a) with (d + (1 - probability 40)) by (unfold d; ring). clearbody d.
  clear Up Down.
  assert (Pd : 0 <= d) by (clear Rest; nra).
  pose proof (Rmult_le_compat_r d _ _ Pd (proj1 E)).
  pose proof (Rmult_le_compat_r d _ _ Pd (proj2 E)).
  assert (- (1e-20 * g) <= e * (1 - probability 40) <= 1e-20 * g) by (clear - E Rest; nra).
  apply (within_le (1.001 * (1.001 * e))); [apply within_relative; [apply Rabs_le | |] |]; lra.
Qed.

(** Rough bounds on the tail itself. *)
Lemma normal_tail_range a : 0 <= a <= 34 -> let tail := 1 - probability a in
  exp (- (a * a / 2)) / 100 <= tail <= 0.505 * exp (- (a * a / 2)) /\
    a * density a <= (1.11 + 1.11 * (a * a)) * tail.
Proof.
  intros A tail. destruct (within_sym _ _ _ (stand_in_error _ _ a single_mills_fits ltac:(lra) A))
    as (c & C%(factor_range 1e-6) & E); [| lra].
  unfold tail. rewrite E. clear E tail. assert (C' : 0.9999 <= c <= 1.0001) by lra. clear C.
  assert (P : 0.029 <= stand_in SINGLE_MILLS a /\
    a <= (1.11 + 1.11 * (a * a)) * (stand_in SINGLE_MILLS a * c)).
  { cbv [stand_in SINGLE_MILLS polynomial PIVOT].
    split; apply Rminus_le; interval with (i_bisect a). }
  destruct P as [P Slope], (stand_in_range _ _ a single_mills_fits ltac:(lra)) as [_ Q].
  revert P Q Slope. generalize (stand_in SINGLE_MILLS a). intros p P Q Slope.
  apply (Rmult_le_compat_r (density a)) in Slope; [| left; apply density_pos]. split; [| lra].
  assert (B : / 100 <= / sqrt (2 * PI) * p * c <= 0.505)
    by (assert (0.029 <= p <= 1.256) by lra; clear P Q Slope; split; interval).
  unfold density. replace (- (a * a) / 2) with (- (a * a / 2)) by field.
  pose proof (exp_pos (- (a * a / 2))) as X.
  destruct B as [B1 B2]. apply (Rmult_le_compat_l _ _ _ (Rlt_le _ _ X)) in B1, B2. clear Slope.
  unfold Rdiv in *. lra.
Qed.

Lemma normal_tail_moved l a b : 0 <= a <= 34 -> 0 <= l <= 2e-7 -> within l a b ->
  within (l * (1.3 + 3.1 * (a * a / 2))) (1 - probability a) (1 - probability b).
Proof.
  intros A L H%within_error; [| lra ..]. destruct (normal_tail_range a A) as [[T _] S].
  pose proof (exp_pos (- (a * a / 2))).
  destruct (mean_value _ _ probability_derivative a b) as (c & C & E).
  assert (D : Rabs (density c) <= 1.001 * density a).
  { rewrite Rabs_pos_eq by (left; apply density_pos). unfold density, Rdiv at 1 3.
    rewrite <- Rmult_assoc.
    apply Rmult_le_compat_r; [clear; interval |].
    apply Rle_trans with (exp 5e-4 * exp (- (a * a) / 2)).
    - rewrite <- exp_plus. apply exp_monotone. apply Rabs_le_inv in H.
      assert (0 <= l * a <= 7e-6) by (clear - A L; nra).
      assert (Near : a - 1e-5 <= c) by (revert C; unfold Rmin; destruct Rle_dec; lra).
      clear - A Near. pose proof (Rle_0_sqr (c - a)).
      unfold Rsqr in *. nra.
    - apply Rmult_le_compat_r; [left; apply exp_pos | clear; interval]. }
  assert (Size : 0 <= l * (a * a) <= 2.4e-4)
    by (clear - A L; split; [repeat apply Rmult_le_pos; lra | interval]).
  apply (within_le (1.001 * (l * (1.12 + 1.12 * (a * a))))); [apply within_relative |]; try lra.
  replace (1 - probability b - (1 - probability a)) with (- (density c * (b - a))) by lra.
  rewrite Rabs_Ropp.
  apply Rle_trans with (1 := abs_product _ _ _ _ D H). apply (Rmult_le_compat_l l) in S; [| lra].
  assert (0 <= (l + l * (a * a)) * (1 - probability a)) by (apply Rmult_le_pos; lra). lra.
Qed.
