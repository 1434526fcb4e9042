(** [ln] and [ln_1p] of [arithmetic/log.rs] are within a relative [LOG_ERROR].

    Every floating-point operation is modelled, with the Rust's constants. [binade] reads an
    exponent field, and is stated by its meaning; the theorems' ranges keep its argument normal.
    [ln_1p] is not covered between 0 and 2^-900: its bound is false for the least subnormal
    numbers. *)

From Coquelicot Require Import Coquelicot.
From Interval Require Import Tactic.
From Flocq Require Import Plus_error.
From Tileproof.Fast Require Export Horner.

Definition binade x := (mag radix2 x - 1)%Z.

(** A quotient below [cutoff] is not squared. *)
Definition series cutoff q :=
  let kept := if Rlt_dec (Rabs q) cutoff then 0 else q in
    horner F64 ATANH_SERIES (fl (kept * kept)).

Definition from_quotient cutoff k q := fl (IZR k * LN_2_HIGH + fl (q * series cutoff q)).

Definition fast_ln x :=
  let k := binade (fl (x * SQRT_2)) in
  from_quotient 0 k (fl (fl (x - bpow radix2 k) / fl (x + bpow radix2 k))).

Definition fast_ln_1p x :=
  let k := binade (fl (x * SQRT_2 + SQRT_2)) in
  from_quotient (/ 2 ^ 100) k
    (fl (fl (x + fl (1 - bpow radix2 k)) / fl (x + fl (1 + bpow radix2 k)))).

(** * The series *)

Definition twice_atanh q := ln (1 + q) - ln (1 - q).

Lemma bounded_slope (f f' : R -> R) most steepest :
  (forall x, - most <= x <= most -> is_derive f x (f' x) /\ Rabs (f' x) <= steepest) ->
  forall a b, Rabs a <= most -> Rabs b <= most -> Rabs (f b - f a) <= steepest * Rabs (b - a).
Proof.
  intros H a b Ha%Rabs_le_inv Hb%Rabs_le_inv.
  assert (Within : forall c, Rmin a b <= c <= Rmax a b -> - most <= c <= most)
    by (unfold Rmin, Rmax; destruct Rle_dec; intros; lra).
  destruct (MVT_abs f f' a b) as (c & -> & Hc); [intros; now apply is_derive_Reals, H, Within |].
  apply Rmult_le_compat_r; [apply Rabs_pos | now apply H, Within].
Qed.

Lemma twice_atanh_slope a b : Rabs a <= 0.1716 -> Rabs b <= 0.1716 ->
  Rabs (twice_atanh b - twice_atanh a) <= 2.061 * Rabs (b - a).
Proof.
  apply (bounded_slope _ (fun q => 2 / (1 - q ^ 2))). intros q H. split; [| interval].
  unfold twice_atanh. auto_derive; [lra | field; split; [interval | lra]].
Qed.

Lemma truncation_at_most q : - 0.1716 <= q <= 0.1716 ->
  Rabs (q * polynomial ATANH_SERIES (q * q) - twice_atanh q) <= 0.084 * u.
Proof.
  intros. cbv [polynomial ATANH_SERIES twice_atanh u].
  interval with (i_taylor q, i_degree 23, i_prec 62).
Qed.

Lemma truncation_slope s : 0 <= s <= 0.0196 ->
  Rabs (polynomial ATANH_SERIES s + 2 * s * slope ATANH_SERIES s - 2 / (1 - s)) <= 0.6 * u.
Proof.
  intros. unfold ATANH_SERIES, u. expand. interval with (i_taylor s, i_degree 9, i_prec 66).
Qed.

Lemma truncation q : Rabs q <= 0.1716 ->
  Rabs (q * polynomial ATANH_SERIES (q * q) - twice_atanh q) <= 0.6 * u * Rabs q.
Proof.
  intros H. destruct (Rle_dec (Rabs q) 0.14) as [Near | Far].
  2: { apply Rabs_le_inv in H. pose proof (truncation_at_most q ltac:(lra)). unfold u in *. lra. }
  set (f q := q * polynomial ATANH_SERIES (q * q) - twice_atanh q).
  assert (E : f 0 = 0) by (unfold f, twice_atanh; rewrite Rplus_0_r, Rminus_0_r; ring).
  cut (Rabs (f q - f 0) <= 0.6 * u * Rabs (q - 0)); [now rewrite E, !Rminus_0_r |].
  apply (bounded_slope f (fun q => let s := q * q in
    polynomial ATANH_SERIES s + 2 * s * slope ATANH_SERIES s - 2 / (1 - s)) 0.14);
      [| rewrite Rabs_R0; lra | easy].
  clear. intros q H. split; [| apply truncation_slope; nra].
  unfold f, twice_atanh. generalize ATANH_SERIES. intros cs.
  pose proof (polynomial_derivative cs (q * q)) as D.
  auto_derive; [split; [eexists; exact D | lra] |]. rewrite (is_derive_unique _ _ _ D). field. nra.
Qed.

Lemma series_range s : 0 <= s <= 0.0295 -> 1.999 <= polynomial ATANH_SERIES s <= 2.021.
Proof. intros. cbv [polynomial ATANH_SERIES]. split; interval. Qed.

Lemma twice_atanh_size q : Rabs q <= 0.1716 -> 1.99 * Rabs q <= Rabs (twice_atanh q) <= 0.347.
Proof.
  intros H. pose proof (truncation q H) as T. apply Rabs_le_inv in H.
  split; [| unfold twice_atanh; interval]. pose proof (series_range (q * q) ltac:(nra)) as [P _].
  pose proof (Rabs_triang_inv (q * polynomial ATANH_SERIES (q * q)) (twice_atanh q)) as G.
  rewrite Rabs_mult, (Rabs_pos_eq (polynomial _ _)) in G by lra. pose proof (Rabs_pos q) as Q.
  apply (Rmult_le_compat_l _ _ _ Q) in P. unfold u in T. lra.
Qed.

Lemma series_error cutoff q : cutoff <= 1e-20 -> Rabs q <= 0.1716 ->
  Rabs (fl (q * series cutoff q) - twice_atanh q) <= 4.75 * u * Rabs q + eta.
Proof.
  intros Cut H. assert (S : 0 <= q * q <= 0.02945) by (apply Rabs_le_inv in H; nra).
  pose proof (series_range (q * q) ltac:(lra)) as P. pose proof (truncation q H) as T. clear H.
  unfold series. set (kept := if Rlt_dec _ _ then _ else _).
  assert (Hs : Rabs (fl (kept * kept) - q * q) <= u * 0.02945 + eta).
  { clear T P. unfold kept. destruct Rlt_dec as [Small%Rabs_lt_inv | _]; [| apply fl_near; linear].
    rewrite Rmult_0_l, nearest_zero. assert (q * q <= 1e-40) by nra. linear. }
  clearbody kept. cbv zeta. set (h := horner _ _ _).
  assert (Hh : Rabs (h - polynomial ATANH_SERIES (q * q)) <= 2.1 * u).
  { clear T P.
    eapply Rle_trans; [apply (horner_error F64 1e-60 _ _ _ 0.0295 (0.03 * u));
      [apply eta_small | linear ..] |].
    clear. rewrite roundoff_64. unfold ATANH_SERIES, u. expand. interval. }
  pose proof (fl_near _ _ (abs_product q h _ 2.022 (Rle_refl _) ltac:(linear))).
  pose proof (abs_product q _ _ _ (Rle_refl _) Hh). pose proof (Rabs_pos q). clear Hh Hs P S.
  linear.
Qed.

(** * The reduction *)

Definition least_argument := bpow radix2 (-900).

Lemma least_argument_size : 0 < least_argument <= u / 2 /\ eta <= 1e-30 * least_argument.
Proof.
  assert (0 < least_argument) by apply bpow_gt_0. repeat split; [easy | |].
  - apply Rle_trans with (bpow radix2 (-54)); [now apply bpow_le | unfold u; simpl; lra].
  - change eta with (bpow radix2 (-122 + -900)). rewrite bpow_plus.
    apply Rmult_le_compat_r; [apply bpow_ge_0 | simpl; lra].
Qed.

Lemma from_quotient_error cutoff k q c :
  cutoff <= 1e-20 -> Rabs q <= 0.17159 -> Rabs (c - 1) <= 2.001 * u ->
  (k = 0%Z -> q = 0 \/ least_argument / 3 <= Rabs q) ->
  let y := IZR k * ln 2 + twice_atanh q in
  Rabs (from_quotient cutoff k (fl (q * c)) - y) <= LOG_ERROR * Rabs y.
Proof.
  intros Cut Hq Hc Hz y. unfold from_quotient. pose proof (Rabs_pos q) as Q.
  pose proof eta_small as Eta.
  assert (Hr : Rabs (fl (q * c) - q) <= 3.002 * u * Rabs q + eta).
  { pose proof (abs_product q _ _ _ (Rle_refl _) Hc).
    pose proof (fl_near _ _ (abs_product q c _ 1.0001 (Rle_refl _) ltac:(linear))). clear Hq Hc Hz.
    linear. }
  pose proof (Rabs_triang_inv (fl (q * c)) q) as Hs.
  assert (Hw : Rabs (fl (q * c)) <= 0.1716) by (unfold u in *; lra).
  pose proof (twice_atanh_slope q _ ltac:(lra) Hw) as H1.
  pose proof (series_error _ _ Cut Hw) as H2.
  pose proof (twice_atanh_size q ltac:(lra)) as Ha. remember (fl (fl (q * c) * _)) as p eqn:Ep.
  assert (Hp : Rabs (p - twice_atanh q) <= 11 * u * Rabs q + 4 * eta).
  { eapply Rle_trans; [apply (abs_via _ _ _ _ _ H2 H1) | unfold u in *; lra]. }
  clear H1 H2 Hw Hs Hr. pose proof ln_lt_2 as L.
  assert (L2 : Rabs (LN_2_HIGH - ln 2) <= 0.25 * u)
    by (clear; unfold LN_2_HIGH, u; interval with (i_prec 62)).
  set (w := IZR k * LN_2_HIGH + p).
  assert (Hy : Rabs (w - y) <= Rabs (IZR k) * (0.25 * u) + (11 * u * Rabs q + 4 * eta)).
  { replace (w - y) with (IZR k * (LN_2_HIGH - ln 2) + (p - twice_atanh q)) by (unfold w, y; ring).
    auto using abs_sum, abs_product, Rle_refl. }
  pose proof (abs_via _ _ _ _ _ (fl_near w _ (Rle_refl _)) Hy) as Total.
  pose proof (Rabs_triang_inv w y) as Hw.
  unfold LOG_ERROR. destruct (Z.eq_dec k 0) as [-> | Hk].
  - assert (E : y = twice_atanh q) by (unfold y; ring). destruct (Hz eq_refl) as [-> | Large].
    + rewrite Rmult_0_l, nearest_zero, Rmult_0_l, nearest_zero in Ep.
      replace y with 0 by (rewrite E; unfold twice_atanh; rewrite Rplus_0_r, Rminus_0_r; ring).
      replace w with 0 by (unfold w; rewrite Ep; ring). rewrite nearest_zero, Rminus_0_r, Rabs_R0.
      lra.
    + pose proof least_argument_size. rewrite Rabs_R0, <- E in *. clear Hz Hc L2 Hp Ep E.
    unfold u in *. lra.
  - assert (K : 1 <= Rabs (IZR k)) by (rewrite <- abs_IZR; apply IZR_le; lia).
    assert (Y : Rabs (IZR k) * 0.693 - Rabs (twice_atanh q) <= Rabs y).
    { pose proof (Rabs_triang_inv (IZR k * ln 2) (- twice_atanh q)) as G.
      replace (IZR k * ln 2 - - twice_atanh q) with y in G by (unfold y; ring).
      rewrite Rabs_Ropp, Rabs_mult, (Rabs_pos_eq (ln 2)) in G by lra.
      assert (Rabs (IZR k) * 0.693 <= Rabs (IZR k) * ln 2)
        by (apply Rmult_le_compat_l; [lra | clear; interval]). lra. }
    clear Hz Hc L2 Hp Ep. unfold u in *. lra.
Qed.

Lemma binade_near m : bpow radix2 (-1000) <= m ->
  let p := bpow radix2 (binade (fl (m * SQRT_2))) in 0 < m /\ 0.7071 * p <= m <= 1.41422 * p.
Proof.
  intros H. pose proof (bpow_gt_0 radix2 (-1000)).
  assert (E : eta = bpow radix2 (-22) * bpow radix2 (-1000)) by now rewrite <- bpow_plus.
  revert H H0 E. generalize (bpow radix2 (-1000)). intros least H H0 E. simpl in E.
  assert (S : 1.4142135 * m <= m * SQRT_2 <= 1.4142136 * m) by (unfold SQRT_2; lra).
  pose proof (fl_near (m * SQRT_2) (2 * m) ltac:(linear)) as W. set (w := fl _) in *.
  assert (P : 0 < w) by linear. unfold binade. destruct (mag radix2 w) as [e He]. cbn [mag_val].
  specialize (He ltac:(lra)). rewrite Rabs_pos_eq in He by lra.
  replace (bpow radix2 e) with (2 * bpow radix2 (e - 1)) in
    He by (rewrite <- (bpow_plus_1 radix2); f_equal; ring).
  cbv zeta. linear.
Qed.

Lemma reduced_error cutoff m k a b : let p := bpow radix2 k in cutoff <= 1e-20 ->
  0.7071 * p <= m <= 1.41422 * p -> Rabs (a - 1) <= u -> Rabs (b - 1) <= u ->
  m = 1 \/ least_argument <= Rabs (m - 1) ->
  Rabs (from_quotient cutoff k (fl ((m - p) * a / ((m + p) * b))) - ln m) <=
    LOG_ERROR * Rabs (ln m).
Proof.
  intros p Cut Hm Ha Hb Hz. assert (P : 0 < p) by apply bpow_gt_0. assert (B : 0 < b) by linear.
  set (q := (m - p) / (m + p)).
  replace ((m - p) * a / _) with (q * (a / b)) by (unfold q; field; lra).
  assert (Q : - 0.17159 <= q <= 0.17159) by (split; [apply le_quotient | apply quotient_le]; lra).
  replace (ln m) with (IZR k * ln 2 + twice_atanh q).
  2: { replace m with (p * ((1 + q) / (1 - q))) by (unfold q; field; lra).
       rewrite ln_mult, ln_div by (try apply Rdiv_lt_0_compat; lra). unfold p.
       now rewrite bpow_exp, ln_exp. }
  apply from_quotient_error; [easy | linear | |].
  - assert (1 - 2.001 * u <= a / b <= 1 + 2.001 * u)
      by (split; [apply le_quotient | apply quotient_le]; linear).
    linear.
  - intros ->. change p with 1 in *. unfold q. change p with 1.
    destruct Hz as [-> | Hz]; [left; lra | right].
    pose proof least_argument_size as [[L _] _]. rewrite Rabs_div, (Rabs_pos_eq (m + 1)) by lra.
    apply le_quotient; [lra |]. clear - L Hz Hm. nra.
Qed.

Lemma one_held : holds F64 1.
Proof. now apply (generic_format_bpow radix2 _ 0). Qed.

Theorem ln_error x : holds F64 x -> bpow radix2 (-1000) <= x <= bpow radix2 1000 ->
  Rabs (fast_ln x - ln x) <= LOG_ERROR * Rabs (ln x).
Proof.
  intros Hx [Low _]. destruct (binade_near x Low) as [X Hm]. unfold fast_ln. cbv zeta.
  set (k := binade _) in *.
  assert (Hp : holds F64 (bpow radix2 k)).
  { apply generic_format_FLT_bpow; [apply precision_positive |].
    assert (-1000 < k + 1)%Z; [| change (least_exponent F64) with (-1074)%Z; lia].
    apply (lt_bpow radix2), Rle_lt_trans with (1 := Low). rewrite bpow_plus_1. clear Low. simpl IZR.
    lra. }
  clear Low. destruct (sum_rounds F64 x _ Hx (generic_format_opp _ _ _ Hp)) as (a & [_ Ha] & Ea).
  destruct (sum_rounds F64 x _ Hx Hp) as (b & [_ Hb] & ->). unfold Rminus at 2. rewrite Ea.
  apply reduced_error; try easy; [lra |]. clear - Hx. pose proof least_argument_size as [[_ L] _].
  assert (Hn : holds F64 (- (1))) by apply generic_format_opp, one_held.
  destruct (sum_rounds F64 _ x Hn Hx) as (c & [_ Hc] & E). rewrite roundoff_64 in Hc.
  assert (C : 0 < c <= 2) by linear. destruct (Req_dec x 1) as [| N]; [now left | right].
  assert (G : bpow radix2 (-53) <= Rabs (fl (- (1) + x))).
  { apply round_FLT_plus_ge; auto with typeclass_instances;
      [rewrite Rabs_Ropp, Rabs_R1; simpl; lra |].
    change (fl (- (1) + x) <> 0). rewrite E. apply Rmult_integral_contrapositive; lra. }
  change (bpow radix2 (-53)) with u in G. rewrite E, Rabs_mult, (Rabs_pos_eq c) in G by lra.
  replace (- (1) + x) with (x - 1) in G by ring. pose proof (Rabs_pos (x - 1)). clear E Hc. nra.
Qed.

Example ln_error_example : let x :=
  bpow radix2 (-700) in Rabs (fast_ln x - ln x) <= LOG_ERROR * Rabs (ln x).
Proof. apply ln_error; [now apply generic_format_bpow | split; now apply bpow_le]. Qed.

Theorem ln_1p_error x : holds F64 x -> x = 0 \/ least_argument <= x < bpow radix2 52 ->
  Rabs (fast_ln_1p x - ln (1 + x)) <= LOG_ERROR * Rabs (ln (1 + x)).
Proof.
  intros Hx Hr. pose proof least_argument_size as [[L _] _]. simpl bpow in Hr. unfold fast_ln_1p.
  replace (x * SQRT_2 + SQRT_2) with ((1 + x) * SQRT_2) by ring.
  destruct (binade_near (1 + x)) as [_ Hm].
  { apply Rle_trans with (bpow radix2 0); [now apply bpow_le | simpl; lra]. }
  cbv zeta. set (k := binade _) in *.
  assert (K : (-1 < k)%Z) by (apply (lt_bpow radix2); simpl (bpow radix2 (-1)); lra).
  assert (Hp : holds F64 (1 - bpow radix2 k) /\ holds F64 (1 + bpow radix2 k)).
  { rewrite <- IZR_Zpower in * by lia. rewrite <- minus_IZR, <- plus_IZR.
    split; apply integer_held; rewrite ?minus_IZR, ?plus_IZR; apply Rabs_lt; simpl bpow; lra. }
  destruct Hp as [Hd Hs]. rewrite (nearest_exact _ _ Hd), (nearest_exact _ _ Hs).
  destruct (sum_rounds F64 x _ Hx Hd) as (a & [_ Ha] & ->), (sum_rounds F64 x _ Hx Hs)
    as (b & [_ Hb] & ->).
  replace (x + (1 - bpow radix2 k)) with (1 + x - bpow radix2 k) by ring.
  replace (x + (1 + bpow radix2 k)) with (1 + x + bpow radix2 k) by ring.
  apply reduced_error; try easy; [| rewrite Rabs_pos_eq]; lra.
Qed.

Example ln_1p_error_example : Rabs (fast_ln_1p 1 - ln (1 + 1)) <= LOG_ERROR * Rabs (ln (1 + 1)).
Proof.
  apply ln_1p_error; [apply one_held | right]. pose proof least_argument_size. simpl bpow. linear.
Qed.
