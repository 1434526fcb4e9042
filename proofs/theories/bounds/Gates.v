(** The ways in which kernels compute z·σ(w) and z/2·(1 + odd), reduced to one shape of error.

    Here z is the computed one: [Activations.v] compares with the exact. Every step may
    underflow. *)

From Interval Require Import Tactic.
From Tileproof.Bounds Require Export Scaling Slopes.

(** * The argument *)

Definition times_constant f k x r := exists held, rounds f k held /\ rounds f (x * held) r.

(** The steps of [device/src/kernels/ascend/epilogue.rs]. A change of sign is exact, and is left out. *)
Definition argument_steps f g z w :=
  match g with
  | GeluTanh => exists square cube cubic sum,
      rounds f (z * z) square /\ rounds f (z * square) cube /\
        times_constant f 0.044715 cube cubic /\
      rounds f (z + cubic) sum /\ times_constant f (sqrt (8 / PI)) sum w
  | FastGelu => times_constant f 1.702 z w
  | _ => w = z
  end.

(** Any steps with as few roundings, that lose as little. *)
Definition is_argument f g roundings z w := approximates f roundings (8 * loss f) (argument g z) w.

Lemma approximates_le f n m lost more x r : approximates f n lost x r -> n <= m -> lost <= more ->
  approximates f m more x r.
Proof.
  sane f. intros (c & e & E & Hc & He) ? ?. exists c, e. split; [easy |]. split; [| lra].
  apply factor_le with (1 := Hc), Rmult_le_compat_r; lra.
Qed.

Lemma approximates_itself f x : approximates f 0 0 x x.
Proof. exists 1, 0. rewrite Rabs_R0. split; [ring |]. split; [apply factor_one |]; lra. Qed.

Lemma approximates_rounds f n lost x v r : approximates f n lost x v -> rounds f v r ->
  approximates f (n + 1) (lost * 1.004 + loss f) x r.
Proof.
  intros (c & e & -> & Fc & He) (d & k & -> & Fd & Hd & Hk & _)%(step_split f true).
  exists (c * d), (e * d + k). rewrite (Rmult_plus_distr_r n). split; [ring |].
  auto using factor_mul, abs_sum, abs_product.
Qed.

Lemma approximates_times f n lost most k x v r :
  approximates f n lost x v -> times_constant f k v r -> 0.01 <= k <= most ->
  approximates f (n + 1 + 1) (lost * (most * 1.004) * 1.004 + loss f) (x * k) r.
Proof.
  sane f. intros (c & e & -> & Fc & He) (held & (d & x' & ->
    & Fd & Hd & _ & Small)%(step_split f true) & Hr) Hk.
  rewrite Rabs_pos_eq in Small by lra. replace x' with 0 in Hr by lra.
  apply approximates_rounds with (2 := Hr).
  exists (c * d), (e * (k * d)). rewrite (Rmult_plus_distr_r n). split; [ring |].
  split; [now apply factor_mul |].
  repeat apply abs_product; try easy. apply Rabs_le. lra.
Qed.

Lemma argument_error f g z w : argument_steps f g z w ->
  approximates f (in_argument g) (5 * loss f) (argument g z) w.
Proof.
  sane f. destruct g; simpl;
    try (intros ->; apply approximates_le with (1 := approximates_itself f z); lra).
  - intros (square & cube & cubic & sum & Hs & Hc & Hk & Ha & Hw).
    assert (Square : approximates f 1 (1 * loss f) (z * z * z) (z * square)).
    { apply (step_split f true) in Hs as (c & e & -> & Fc & _ & He & Small). exists c, (z * e).
      split; [ring |]. split; [easy |].
      destruct Small as [-> | Small]; [rewrite Rmult_0_r, Rabs_R0; lra |].
      apply abs_product; [| easy].
      rewrite Rabs_mult in Small. clear - Small H0 H3. nra. }
    apply (approximates_rounds _ _ _ _ _ _ Square) in Hc.
    apply (approximates_times _ _ _ 0.05 _ _ _ _ Hc) in Hk as (c & e & -> & Fc & He); [| lra].
    destruct (factor_blend ((1 + 1 + 1 + 1) * roundoff f) 1 (z * z * 0.044715) 1 c)
      as (d & Fd & Ed);
      [lra | clear; nra | apply factor_one; lra | easy |].
    assert (Sum : approximates f (1 + 1 + 1 + 1) (1.2 * loss f) (z + z * z * z * 0.044715) (z +
      (z * z * z * 0.044715 * c + e))).
    { exists d, e. split; [apply (f_equal (Rmult z)) in Ed; lra | split; [easy | lra]]. }
    apply (approximates_rounds _ _ _ _ _ _ Sum) in Ha.
    apply (approximates_times _ _ _ 1.6 _ _ _ _ Ha) in Hw; [| split; interval].
    apply approximates_le with (1 := Hw); lra.
  - intros Hw. apply (approximates_times _ _ _ 2 _ _ _ _ (approximates_itself f z)) in Hw; [| lra].
    apply approximates_le with (1 := Hw); lra.
Qed.

(** Those steps, and then two more for an exp that is built on exp2. *)
Theorem argument_for_exp2 f g z w x : argument_steps f g z w -> times_constant f (/ ln 2) w x ->
  is_argument f g (in_argument g + 2) z (x * ln 2).
Proof.
  sane f. intros Hw%argument_error Hx. assert (L : 0.69 <= ln 2 <= 0.7) by (split; interval).
  apply (approximates_times _ _ _ 1.5 _ _ _ _ Hw) in Hx as (c & e & -> & Fc & He);
    [| split; interval].
  exists c, (e * ln 2). split; [field; lra |]. split; [apply factor_le with (1 := Fc); lra |].
  eapply Rle_trans; [apply abs_product with (1 := He) (b := 0.7), Rabs_le |]; lra.
Qed.

Lemma rounded_constant (t : format) k x : times_constant t k x (nearest t (x * nearest t k)).
Proof. eexists. split; apply nearest_rounds. Qed.

Example argument_for_exp2_example :
  is_argument F32 FastGelu (2 +
    2) 3 (nearest F32 (nearest F32 (3 * nearest F32 1.702) * nearest F32 (/ ln 2)) * ln 2).
Proof. eapply (argument_for_exp2 F32 FastGelu); apply rounded_constant. Qed.

(** * z·σ(w) *)

Definition one_plus_exp f a x sum := exists power, accurate_exp f a x power /\
  rounds f (1 + power) sum.

(** The largest number of each format is almost 4/[min_normal]. An exp that overflows leaves 0. *)
Definition by_quotient f a d z w y :=
  (exists sum, one_plus_exp f a (- w) sum /\ accurate f d (z / sum) y) \/
    (2 <= min_normal f * exp (- w) /\ y = 0).

Definition by_sigmoid f a d z w y := exists sum gate,
  one_plus_exp f a (- w) sum /\ accurate f d (1 / sum) gate /\ rounds f (z * gate) y.

(** z/(1 + exp (- |w|)) · exp (min w 0). *)
Definition by_halves f a d z w y := exists sum quotient power,
  one_plus_exp f a (- Rabs w) sum /\ accurate f d (z / sum) quotient /\
    accurate_exp f a (Rmin w 0) power /\
  rounds f (quotient * power) y.

(** The gate has so many roundings. One that is about [min_normal] or less may come out as 0. *)
Definition gated f steps z gate y := exists c, factor (gamma f steps) c /\
  ((exists k e, y = z * (gate * c + k) + e /\ Rabs k <= min_normal f / 2 /\
    Rabs e <= in_result f) \/
   (y = 0 /\ gate * c <= min_normal f)).

(** A subnormal quotient errs by no more than [in_result] allows for. *)
Definition usable_division f d := usable f d /\
  2 * d * roundoff f * min_normal f <= loss f + 3 * roundoff f * min_normal f.

Lemma relative_gamma f n c : 0 <= n * roundoff f <= / 2 -> Rabs (c - 1) <= n * roundoff f ->
  factor (gamma f n) c.
Proof. intros Hn Hc. apply factor_le with (1 := factor_relative _ _ Hn Hc). unfold gamma. nra. Qed.

Lemma gamma_mul f n m c d : factor (gamma f n) c -> factor (gamma f m) d ->
  0 <= n * roundoff f -> 0 <= m * roundoff f -> (n + m) * roundoff f < 1 ->
    factor (gamma f (n + m)) (c * d).
Proof.
  intros Hc Hd Hn Hm H. apply factor_le with (1 := factor_mul _ _ _ _ Hc Hd). unfold gamma.
  rewrite Rmult_plus_distr_r in *.
  pose proof (growth_sum _ _ Hn Hm H). pose proof (Rmult_le_pos _ _ Hn Hm). lra.
Qed.

Lemma gamma_le f n m c : factor (gamma f n) c -> 0 <= n * roundoff f <= m * roundoff f ->
  m * roundoff f < 1 -> factor (gamma f m) c.
Proof. intros Hc ? ?. now apply factor_le with (1 := Hc), growth_le. Qed.

Lemma gated_le f n m z gate y : gated f n z gate y -> 0 <= n * roundoff f <= m * roundoff f ->
  m * roundoff f < 1 -> gated f m z gate y.
Proof. intros (c & Hc & H) ? ?. exists c. eauto using gamma_le. Qed.

(** An exp of at most 1 passes only half of its error to the sum. *)
Lemma reciprocal_error f a n x sum : usable f a -> one_plus_exp f a x sum -> n = 2 * a \/ n = a /\
  x <= 0 ->
  exists c, factor (gamma f (n + 1)) c /\ / sum = / (1 + exp x) * c.
Proof.
  sane f. intros Ha (power & Hp & Hs) Hn. pose proof (proj1 Hp). pose proof (exp_pos x) as P.
  apply rounds_normal in Hs as (d & Fd & ->); [| right; rewrite Rabs_pos_eq; lra].
  apply exp_split in Hp as (c & k & E & Hc%Rabs_le_inv & Hk & Small); [| easy].
  apply usable_range in Ha.
  assert (Hu : 0 <= n * roundoff f <= / 64) by (destruct Hn as [-> | [-> _]]; lra).
  assert (Half : Rabs (power - exp x) <= n * roundoff f * Rabs (1 + exp x)).
  { rewrite (Rabs_pos_eq (1 + _)) by lra. apply Rabs_le.
    assert (- (2 * a * roundoff f * exp x) <= exp x * c - exp x <= 2 * a * roundoff f * exp x)
      by (clear - Hc P; nra).
    destruct Hn as [-> | [-> One%exp_le_1]]; [lra |].
    destruct Small as [-> | Small]; [assert (a * roundoff f * exp x <= a * roundoff f)
      by (clear - One Hu; nra); lra |].
    assert (Tiny : exp x <= / 2) by (clear - Small Ha P H0 H3; nra).
    assert (a * roundoff f * exp x <= a * roundoff f / 2) by (clear - Tiny Hu; nra). lra. }
  replace (power - exp x) with (1 + power - (1 + exp x)) in Half by ring.
  apply relative_as_factor in Half as (e & Fe%relative_gamma & ->); try lra.
  exists (/ (e * d)). split; [| rewrite !Rinv_mult; ring].
  apply factor_inv, gamma_mul; try easy; try lra.
  apply factor_le with (1 := Fd). unfold gamma. rewrite Rmult_1_l. apply growth_above. lra.
Qed.

Lemma quotient_error f d x r : usable_division f d -> accurate f d x r ->
  exists c e, r = x * c + e /\ factor (gamma f (2 * d)) c /\
    Rabs e <= loss f + 3 * roundoff f * min_normal f.
Proof.
  sane f. intros [Hd Hq] (c & e & E & Hc & He)%accurate_split; [| easy]. apply usable_range in Hd.
  exists c, e.
  split; [easy |]. split; [apply relative_gamma; lra |].
  assert (0 <= roundoff f * min_normal f) by (apply Rmult_le_pos; lra). lra.
Qed.

Lemma by_quotient_gated f a d z w y : usable f a -> usable_division f d ->
  by_quotient f a d z w y ->
  gated f (2 * a + 1 + 2 * d) z (logistic w) y.
Proof.
  sane f. intros Ha Hd Hy. pose proof (usable_range _ _ Ha).
  pose proof (usable_range _ _ (proj1 Hd)).
  pose proof (exp_pos (- w)). destruct Hy as [(sum & Hs & Hq) | [Large ->]].
  - apply (reciprocal_error f a (2 * a)) in Hs as (c & Fc & Es); auto.
    apply quotient_error in Hq as (q & e & -> & Fq & He); [| easy]. exists (c * q).
    split; [apply gamma_mul; easy || lra |].
    left. exists 0, e. rewrite Rabs_R0. unfold logistic, in_result, Rdiv in *. rewrite Es. lra.
  - exists 1. split; [apply relative_gamma; [| apply Rabs_le]; lra | right]. split; [easy |].
    rewrite Rmult_1_r. apply quotient_le; lra.
Qed.

Lemma one_step f x r : rounds f x r -> exists c e, r = x * c + e /\ factor (gamma f 1) c /\
  Rabs c <= 1.004 /\ Rabs e <= loss f.
Proof.
  sane f. intros (c & e & E & Fc & Hc & He & _)%(step_split f true). exists c, e. split; [easy |].
  split; [| easy].
  apply factor_le with (1 := Fc), growth_above. simpl. lra.
Qed.

Lemma by_sigmoid_gated f a d z w y : usable f a -> usable f d -> by_sigmoid f a d z w y ->
  gated f (2 * a + 1 + 2 * d + 1) z (logistic w) y.
Proof.
  sane f. intros Ha Hd%usable_range (sum & gate & Hs & Hq & Hy). pose proof (usable_range _ _ Ha).
  apply (reciprocal_error f a (2 * a)) in Hs as (c & Fc & Es); auto.
  replace (1 / sum) with (logistic w * c) in Hq by (unfold logistic, Rdiv; rewrite Es; ring).
  assert (F : forall q, Rabs (q - 1) <= 2 * d * roundoff f ->
    factor (gamma f (2 * a + 1 + 2 * d)) (c * q)).
  { intros q Fq%relative_gamma; [apply gamma_mul |]; easy || lra. }
  assert (Cases : (exists q k, Rabs (q - 1) <= 2 * d * roundoff f /\
    gate = logistic w * c * q + k /\ Rabs k <= min_normal f / 64) \/
                  gate = 0 /\ (1 - 2 * d * roundoff f) * Rabs (logistic w * c) <= loss f).
  { destruct Hq as [(q & ? & ->) | [[_ Hk] | Flush]];
      [left; exists q, 0; rewrite Rabs_R0; lra | left | right; lra].
    exists 1, (gate - logistic w * c). split; [apply Rabs_le; lra |].
    split; [ring | clear - Hk Hd H1 H2; nra]. }
  destruct Cases as [(q & k & Fq%F & -> & Hk) | [-> Flush]].
  - apply one_step in Hy as (r & e & -> & Fr & Hr & He). exists (c * q * r).
    split; [apply gamma_mul; easy || lra |].
    left. exists (k * r), e. split; [ring |]. pose proof (abs_product _ _ _ _ Hk Hr).
    assert (0 <= roundoff f * min_normal f) by (apply Rmult_le_pos; lra). unfold in_result. lra.
  - rewrite Rmult_0_r in Hy. apply rounds_zero in Hy. exists (c * (1 - 2 * d * roundoff f)).
    split; [eapply gamma_le; [apply F, Rabs_le | ..]; lra | right]. split; [easy |].
    rewrite Rabs_pos_eq in Flush; [lra |]. left.
    apply Rmult_lt_0_compat; [apply logistic_range | eapply factor_pos, Fc].
Qed.

Lemma gamma_range f n c : factor (gamma f n) c -> 0 <= n * roundoff f <= 0.051 -> 0 < c <= 1.0553.
Proof.
  intros Hc Hn. split; [eapply factor_pos, Hc |].
  apply Rle_trans with (1 := proj2 Hc), Rle_trans with (exp 0.05375); [| interval].
  apply exp_le. pose proof (growth_at_most _ _ Hn). unfold gamma. lra.
Qed.

Lemma by_halves_gated f a d z w y : usable f a -> usable_division f d -> by_halves f a d z w y ->
  gated f (a + 1 + 2 * d + 2 * a + 1) z (logistic w) y.
Proof.
  sane f. intros Ha Hd (sum & quotient & power & Hs & Hq & [Pp Hp] & Hy).
  pose proof (usable_range _ _ Ha) as Ra. pose proof (usable_range _ _ (proj1 Hd)).
  pose proof (Rabs_pos w).
  apply (reciprocal_error f a a) in Hs as (c & Fc & Es); [| easy | right; lra].
  rewrite logistic_by_halves. unfold accurate, Rdiv in Hp |- *.
  assert (HE : 0 < exp (Rmin w 0) <= 1) by (split; [apply exp_pos | apply exp_le_1, Rmin_r]).
  assert (HS : 0 < / (1 + exp (- Rabs w)) <= 1).
  { pose proof (exp_pos (- Rabs w)).
    split; [apply Rinv_0_lt_compat; lra | rewrite <- Rinv_1 at 2; apply Rinv_le; lra]. }
  set (E := exp (Rmin w 0)) in *. set (S := / (1 + exp (- Rabs w))) in *.
  rewrite (Rabs_pos_eq E) in Hp by lra.
  assert (Cases : (exists p k, Rabs (p - 1) <= 2 * a * roundoff f /\ power = E * p + k /\
    Rabs k <= min_normal f / 64) \/
                  power = 0 /\ (1 - 2 * a * roundoff f) * E <= min_normal f).
  { destruct Hp as [[(p & ? & ->) | [[_ Hk] | Flush]] | Flush];
      [left; exists p, 0; rewrite Rabs_R0; lra | left | right; lra ..].
    exists 1, (power - E). split; [apply Rabs_le; lra |].
    split; [ring | clear - Hk Ra H1 H2; nra]. }
  clear Hp. destruct Cases as [(p & k & Hp & Ep & Hk) | [-> Flush]].
  - apply quotient_error in Hq as (q & e & -> & Fq & He); [| easy].
    apply one_step in Hy as (r & x & -> & Fr & Hr & Hx).
    assert (Fcq : factor (gamma f (a + 1 + 2 * d)) (c * q)) by (apply gamma_mul; easy || lra).
    exists (c * q * p * r).
    split; [do 2 (apply gamma_mul; try easy; try lra); apply relative_gamma; lra | left].
    exists (k * (S * (c * q) * r)), (e * (power * r) + x).
    split; [unfold Rdiv; rewrite Es, Ep; ring |]. split.
    + apply gamma_range in Fcq; [| lra].
      apply Rle_trans with (min_normal f / 64 * (1 * 2 * 1.004)); [| lra].
      do 3 (apply abs_product; try easy); apply Rabs_le; lra.
    + assert (Power : Rabs power <= 1.016).
      { apply Rabs_le_inv in Hp, Hk. assert (E * p <= 1 + / 64) by (clear - HE Hp Ra; nra).
        apply Rabs_le. lra. }
      eapply Rle_trans;
        [exact (abs_sum _ _ _ _ (abs_product _ _ _ _ He (abs_product _ _ _ _ Power Hr)) Hx) |].
      unfold in_result. lra.
  - rewrite Rmult_0_r in Hy. apply rounds_zero in Hy. exists (1 - 2 * a * roundoff f).
    split; [apply relative_gamma; [| apply Rabs_le]; lra | right]. split; [easy |].
    assert (0 <= (1 - 2 * a * roundoff f) * E) as P by (apply Rmult_le_pos; lra).
    clear - P Flush HS. nra.
Qed.

(** * z/2·(1 + odd), where odd is an erf or a tanh *)

Definition by_cancelling f a z exact y := exists odd sum part,
  Rabs (odd - exact) <= (10 + 2 * a) * roundoff f /\ rounds f (1 + odd) sum /\
  (rounds f (z / 2) part /\ rounds f (part * sum) y \/
   rounds f (z * sum) part /\ rounds f (part / 2) y \/
   rounds f (sum / 2) part /\ rounds f (z * part) y).

Lemma rounds_inside f x r : rounds f x r -> exists c e,
  r = (x + e) * c /\ factor (roundoff f) c /\ Rabs c <= 1.004 /\ Rabs e <= loss f /\
    (e = 0 \/ Rabs x < min_normal f).
Proof.
  sane f. intros (c & e & -> & Fc & Hc%Rabs_le_inv & He & Small)%rounds_split. exists c, e.
  split; [destruct Small as [-> | [-> _]]; ring |]. split; [easy |]. split; [apply Rabs_le |]; lra.
Qed.

Lemma by_cancelling_error f a z gate y : usable f a -> by_cancelling f a z (2 * gate - 1) y ->
  (Rabs z <= / 1024 -> Rabs gate <= 0.51) -> exists c k e,
  y = z * ((gate + k) * c) + e /\ factor (3 * roundoff f) c /\ Rabs k <= (5.001 + a) * roundoff f /\
    Rabs e <= in_result f.
Proof.
  sane f. pose proof (loss_small f).
  intros Ha%usable_range (odd & sum & part & Ho%Rabs_le_inv & Hs & Order) Centre.
  apply rounds_inside in Hs as (c & e & -> & Fc & Hc & He%Rabs_le_inv & _).
  assert (0 <= roundoff f * min_normal f) by (apply Rmult_le_pos; lra). unfold in_result.
  destruct Order as [[Hp Hy] | [[Hp Hy] | [Hp Hy]]];
    apply rounds_inside in Hp as (p & k & -> & Fp & Bp & Hk & Small);
    apply (step_split f true) in Hy as (r & x & -> & Fr & Br & Hx & _);
    assert (F : factor (3 * roundoff f) (c * p * r))
      by (apply factor_le with (1 := factor_mul _ _ _ _ (factor_mul _ _ _ _ Fc Fp) Fr); simpl; lra);
    exists (c * p * r).
  - exists ((1 + odd + e) / 2 - gate), (k * ((1 + odd + e) * (c * p * r)) + x).
    split; [field |]. split; [easy |]. split; [apply Rabs_le; lra |].
    destruct Small as [-> | Small]; [rewrite Rmult_0_l, Rplus_0_l; lra |].
    assert (G : Rabs gate <= 0.51) by (apply Centre, Rabs_le; apply Rabs_lt_inv in Small; lra).
    apply Rabs_le_inv in G.
    apply Rle_trans with (loss f * (1.075 * (1.004 * 1.004 * 1.004)) + loss f); [| lra].
    apply abs_sum; [| easy]. repeat apply abs_product; try easy. apply Rabs_le. lra.
  - exists ((1 + odd + e) / 2 - gate), (k * (p * r * / 2) + x).
    split; [field |]. split; [easy |]. split; [apply Rabs_le; lra |].
    apply Rle_trans with (loss f * (1.004 * 1.004 * / 2) + loss f); [| lra].
    apply abs_sum; [| easy]. repeat apply abs_product; try easy. apply Rabs_le. lra.
  - exists ((1 + odd + e) / 2 - gate + k * / c), x. pose proof (factor_pos _ _ Fc).
    split; [field; lra |]. split; [easy |]. split; [| lra].
    apply factor_inv, (factor_range (/ 256)) in Fc; [| lra].
    assert (K : Rabs (k * / c) <= loss f * 1.004)
      by (apply abs_product; [easy | apply Rabs_le; lra]).
    apply Rabs_le_inv in K. apply Rabs_le. lra.
Qed.
