(** [Powers::short_decay] of [arithmetic/exp.rs] and [short_ln_1p] of [arithmetic/log.rs].

    Every floating-point operation is modelled. The table is a hypothesis, as in [DoubleExp.v]. An
    argument of the log below 2^-900 is not covered; a Rust test runs zero. *)

From Interval Require Import Tactic.
From Tileproof.Fast Require Export DoubleLog.

Definition short_excess d :=
  let k := steps d in
  let first := fl (k * - STEP_HIGH + - high d) in
  let second := fl (k * - STEP_LOW + - low d) in
  let r := fl (first + second) in
  two_sum first (fl (fl (r * r) * horner F64 SHORT_TAIL r + second)).

Definition short_decay table d :=
  let power := table_power table (Zfloor (steps d)) in add power (mul power (short_excess d)).

Definition short_corrected guess near_one :=
  two_sum guess (fl (fl (high near_one - 1) + low near_one)).

Definition short_ln_1p table x :=
  let guess := fast_ln_1p (high x) in
  short_corrected guess (mul (add x (plain 1)) (short_decay table (plain guess))).

(** * The exponential *)

Lemma short_tail_near x r : Rabs x <= 8.47e-5 -> Rabs (r - x) <= 8.5e-5 * u ->
  Rabs (fl (r * r) * horner F64 SHORT_TAIL r) <= 3.7e-9 /\
  Rabs (fl (r * r) * horner F64 SHORT_TAIL r - (exp x - 1 - x)) <= 1.5e-8 * u.
Proof.
  intros X Near. assert (Size : Rabs r <= 8.48e-5) by linear.
  assert (Cut : Rabs (x * x * polynomial SHORT_TAIL x - (exp x - 1 - x)) <= 1e-11 * u).
  { clear - X. apply Rabs_le_inv in X. cbv [polynomial SHORT_TAIL u].
    interval with (i_taylor x, i_degree 7, i_prec 110). }
  assert (P : Rabs (polynomial SHORT_TAIL x) <= 0.5001).
  { apply Rle_trans with (1 := polynomial_size _ _ _ X). clear. unfold SHORT_TAIL. expand. interval. }
  assert (H : Rabs (horner F64 SHORT_TAIL r - polynomial SHORT_TAIL x) <= 0.501 * u).
  { eapply Rle_trans; [apply (horner_error F64 1e-60 _ _ _ 8.48e-5 (8.5e-5 * u));
      [apply eta_small | lra ..] |].
    clear. rewrite roundoff_64. unfold SHORT_TAIL, u. expand. interval. }
  set (h := horner _ _ _) in *. set (p := polynomial _ _) in *. clearbody h p.
  pose proof (abs_product _ _ _ _ Size Size) as Square. pose proof (fl_near _ _ Square) as Rounded.
  pose proof (abs_product (r + x) _ 1.7e-4 _ ltac:(linear) Near) as Moved.
  set (s := fl (r * r)) in *. clearbody s.
  assert (S : Rabs s <= 7.2e-9) by (clear - Square Rounded; linear).
  assert (Sx : Rabs (s - x * x) <= 2.17e-8 * u) by (clear - Rounded Moved; linear).
  pose proof (abs_product _ _ _ _ S H) as A. pose proof (abs_product _ _ _ _ Sx P) as B.
  pose proof (abs_product _ _ _ _ S P) as C. clear - Cut A B C. split; linear.
Qed.

Lemma short_excess_about d k : is_double d -> 0 <= high d <= 610 ->
  steps d = IZR k -> Rabs (IZR k - high d * (-4096 * LOG2_E)) <= / 2 ->
  about 1 (short_excess d) (exp (- value d - IZR k * ln 2 / 4096) - 1) 1e-4 1.8e8.
Proof.
  intros (H & _ & L) X E K. rewrite (Rabs_pos_eq (high d)) in L by lra.
  unfold short_excess. rewrite E. cbv zeta. pose proof (first_step_exact _ k H X K) as Held.
  rewrite (nearest_exact _ _ Held). clear E H.
  set (first := IZR k * - STEP_HIGH + - high d) in *. set (b := IZR k * - STEP_LOW + - low d).
  set (x := - value d - _).
  assert (A : Rabs first <= 8.462e-5) by (clear Held; unfold first, STEP_HIGH, LOG2_E in *; linear).
  assert (B : Rabs b <= 800 * u) by (clear Held A; unfold b, STEP_LOW, LOG2_E in *; linear).
  assert (Parts : Rabs (first + b - x) <= 4e6 * 1e-35).
  { replace (first + b - x) with (IZR k * (ln 2 / 4096 - STEP_HIGH - STEP_LOW))
      by (unfold first, b, x, value; field).
    apply abs_product; [clear - K X; unfold LOG2_E in K; linear |].
    clear. unfold STEP_HIGH, STEP_LOW. interval with (i_prec 130). }
  clearbody first b x. clear K L X. pose proof (fl_near _ _ B) as Second.
  set (second := fl b) in *. clearbody second.
  pose proof (fl_near (first + second) 8.47e-5 ltac:(linear)) as Sum.
  assert (X : Rabs x <= 8.47e-5) by linear.
  destruct (short_tail_near x (fl (first + second)) X ltac:(linear)) as [Size Tail].
  set (tail := fl _ * horner _ _ _) in *. clearbody tail. clear Sum.
  pose proof (fl_near (tail + second) 3.8e-9 ltac:(linear)).
  destruct (two_sum_exact first (fl (tail + second)) Held (nearest_held _ _)) as [V D].
  split; [easy |]. rewrite V. clear V D. split; linear.
Qed.

Theorem short_decay_error table d : is_table table -> is_double d -> 0 <= high d <= 610 ->
  is_double (short_decay table d) /\
  Rabs (value (short_decay table d) - exp (- value d)) <= SHORT_DECAY_ERROR * exp (- value d).
Proof.
  intros T D X. destruct (steps_near d X) as (k & Steps & K).
  destruct (power_about table _ k T X K) as [S Power]. pose proof (exp_pos (- value d)) as Pos.
  destruct (grown_near _ _ _ _ 1.8e8 S ltac:(lra) Power (short_excess_about d k D X Steps K))
    as [Double Error].
  rewrite <- exp_by_root in Error. unfold short_decay. rewrite Steps, Zfloor_IZR.
  split; [exact Double |]. apply Rle_trans with (1 := Error). unfold SHORT_DECAY_ERROR, u. lra.
Qed.

Example short_decay_error_example : is_double (short_decay nearest_table (plain 610)).
Proof.
  apply short_decay_error;
    [apply nearest_is_table | now apply plain_is_double, small_integer_held | simpl; lra].
Qed.

(** * The logarithm *)

Lemma near_one_about x e E : is_double x -> 0 < value x -> is_double e -> 0 < E ->
  Rabs (value e - E) <= SHORT_DECAY_ERROR * E -> 0.999 <= (1 + value x) * E <= 1.001 ->
  about 1 (mul (add x (plain 1)) e) ((1 + value x) * E) 1.01 2.7e8.
Proof.
  intros Dx X De Pos Near Product. pose proof eta_small.
  assert (Inverse : about E e E 1 268435456) by (split; [easy |]; unfold SHORT_DECAY_ERROR in *; split; linear).
  destruct (signed_add_error x (plain 1) Dx (plain_is_double _ one_held)) as [Ds Error].
  { unfold keeps. rewrite plain_value, !Rabs_pos_eq; lra. }
  rewrite plain_value, (Rabs_pos_eq 1), (Rabs_pos_eq (value x)) in Error by lra.
  assert (Sum : about (1 + value x) (add x (plain 1)) (1 + value x) 1 3.001)
    by (split; [easy |]; clear - X Error; split; linear).
  clear Near Error. weaken (about_mul _ _ _ _ _ _ _ _ _ _ Sum Inverse ltac:(lra)).
Qed.

Lemma short_corrected_near g d w : holds F64 g -> Rabs d <= 330 * u -> about 1 w (exp d) 1.01 2.7e8 ->
  is_double (short_corrected g w) /\ Rabs (value (short_corrected g w) - (g + d)) <= SHORT_LOG_ERROR.
Proof.
  intros G D W. pose proof (about_size _ _ _ _ _ W) as Size. destruct W as (Dw & _ & Near).
  assert (Linear : Rabs (exp d - 1 - d) <= 1e5 * u * u).
  { clear - D. apply Rabs_le_inv in D. unfold u in *. interval with (i_taylor d, i_degree 3, i_prec 120). }
  assert (L : Rabs (low w) <= 1.1 * u).
  { pose proof (value_size w Dw). destruct Dw as (_ & _ & L). unfold u in *. lra. }
  unfold short_corrected. edestruct two_sum_exact as [V Double];
    [exact G | | split; [exact Double | rewrite V]]; [apply nearest_held |].
  clear V Double Dw Size. unfold value in Near.
  pose proof (fl_near (high w - 1) (333 * u) ltac:(linear)).
  pose proof (fl_near (fl (high w - 1) + low w) (335 * u) ltac:(linear)).
  unfold SHORT_LOG_ERROR. linear.
Qed.

Theorem short_ln_1p_error table x :
  is_table table -> is_double x -> least_argument <= high x < bpow radix2 52 ->
  is_double (short_ln_1p table x) /\
  Rabs (value (short_ln_1p table x) - ln (1 + value x)) <= SHORT_LOG_ERROR.
Proof.
  intros Table D X. destruct (guess_near x D X) as (Pos & Range & _ & Near). unfold short_ln_1p.
  assert (G : holds F64 (fast_ln_1p (high x))) by apply nearest_held.
  set (g := fast_ln_1p _) in *. clearbody g. clear X. cbv zeta.
  destruct (short_decay_error table (plain g) Table (plain_is_double _ G)) as [De Inverse];
    [simpl; lra |].
  rewrite plain_value in Inverse.
  assert (Small : Rabs (ln (1 + value x) - g) <= 330 * u) by (unfold u in *; lra).
  assert (E : exp (ln (1 + value x) - g) = (1 + value x) * exp (- g))
    by (unfold Rminus; rewrite exp_plus, exp_ln; lra).
  pose proof (exp_m1_size _ _ Small ltac:(unfold u; lra)) as One.
  rewrite <- (Rplus_minus g (ln (1 + value x))). apply short_corrected_near; [easy | easy |].
  rewrite E in *. apply near_one_about; try easy; [apply exp_pos | clear - One; linear].
Qed.

Example short_ln_1p_error_example : is_double (short_ln_1p nearest_table (plain 1)).
Proof.
  apply short_ln_1p_error; [apply nearest_is_table | apply plain_is_double, one_held |].
  pose proof least_argument_size. cbn [plain high]. simpl bpow. linear.
Qed.
