(** The errors of the double-double sums and product of [arithmetic/double.rs], for any signs.

    Underflow is accounted for. [about] carries an error through a chain of these operations. *)

From Flocq Require Import Plus_error.
From Tileproof.Fast Require Export Double.

Definition plain x := Parts x 0.

Definition add_cancelling a b :=
  let leading := two_sum (high a) (high b) in
  two_sum (high leading) (fl (low leading + fl (low a + low b))).

Definition mul a b :=
  let leading := two_product (high a) (high b) in
  ordered_sum (high leading) (fl (high a * low b + fl (low a * high b + low leading))).

Lemma dyadic_held m n :
  Rabs (IZR m) < 9007199254740992 -> (n <=? 1074)%nat = true -> holds F64 (IZR m / 2 ^ n).
Proof.
  intros M N%Nat.leb_le. apply generic_format_FLT. exists (Float radix2 m (- Z.of_nat n)).
  - unfold F2R. cbn [Fnum Fexp]. now rewrite bpow_opp, bpow_powerRZ, <- pow_powerRZ.
  - apply lt_IZR. now rewrite abs_IZR.
  - change (-1074 <= - Z.of_nat n)%Z. lia.
Qed.

Lemma plain_is_double x : holds F64 x -> is_double (plain x).
Proof.
  repeat split; [easy | apply generic_format_0 |]. cbn [plain high low]. rewrite Rabs_R0.
  pose proof (Rabs_pos x). unfold u. lra.
Qed.

Lemma plain_value x : value (plain x) = x.
Proof. apply Rplus_0_r. Qed.

Lemma abs_near x y e : Rabs (x - y) <= e -> Rabs y - e <= Rabs x <= Rabs y + e.
Proof.
  pose proof (Rabs_triang_inv x y). pose proof (Rabs_triang_inv y x) as H'.
  rewrite (Rabs_minus_sym y) in H'. lra.
Qed.

Lemma value_size d : is_double d ->
  0 <= Rabs (high d) /\ (1 - u) * Rabs (high d) <= Rabs (value d) <= (1 + u) * Rabs (high d).
Proof.
  intros (_ & _ & L). replace (low d) with (value d - high d) in L by (unfold value; ring).
  apply abs_near in L. pose proof (Rabs_pos (high d)). lra.
Qed.

(** Sharper than [fl_near]: no subnormal is flushed. *)
Lemma fl_close x most : Rabs x <= most -> Rabs (fl x - x) <= u * (most + eta).
Proof.
  intros H. apply Rle_trans with (1 := error_le_half_ulp radix2 (exponents F64) _ x).
  pose proof eta_small. pose proof (Rabs_pos x). destruct (Rlt_le_dec (Rabs x) eta) as [X | X].
  - rewrite (subnormal_ulp F64 x X), roundoff_64. change (min_normal F64) with eta. unfold u. lra.
  - pose proof (ulp_FLT_le radix2 (least_exponent F64) (precision F64) x X) as L.
    change (bpow _ _) with (/ 4503599627370496) in L. unfold exponents, u. lra.
Qed.

(** Operands that are both tiny may be in either order, as their sum is a number. *)
Lemma ordered_sum_loose a b : holds F64 a -> holds F64 b -> 2 * Rabs b <= Rabs a + eta ->
  value (ordered_sum a b) = a + b /\ is_double (ordered_sum a b).
Proof.
  intros A B H. destruct (Rle_dec (Rabs b) (Rabs a)); [now apply ordered_sum_exact |].
  assert (S : holds F64 (a + b)).
  { apply FLT_format_plus_small; auto with typeclass_instances.
    change (bpow _ _) with (bpow radix2 (-1022 + 1)). rewrite bpow_plus_1.
    change (Rabs (a + b) <= 2 * eta). pose proof (Rabs_triang a b). lra. }
  unfold ordered_sum. rewrite (nearest_exact _ _ S). replace (a + b - a) with b by ring.
  rewrite (nearest_exact _ _ B), Rminus_diag_eq, nearest_zero by easy.
  split; [apply plain_value | now apply plain_is_double].
Qed.

(** * Sums *)

Lemma sum_parts a b : is_double a -> is_double b ->
  let leading := two_sum (high a) (high b) in let size := Rabs (value a) + Rabs (value b) in
  let w := fl (low leading + fl (low a + low b)) in
  Rabs w <= 2.001 * u * size /\
  Rabs (high leading + w - (value a + value b)) <= 3.001 * u * u * size.
Proof.
  intros A B. pose proof (value_size a A) as Sa. pose proof (value_size b B) as Sb.
  destruct A as (Ah & Al & La), B as (Bh & Bl & Lb). cbv zeta.
  destruct (two_sum_exact _ _ Ah Bh) as (E & _ & He & _).
  pose proof (sum_near _ _ _ Ah Bh (Rabs_triang _ _)) as S.
  change (fl (high a + high b)) with (high (two_sum (high a) (high b))) in S.
  set (leading := two_sum _ _) in *. clearbody leading. unfold value in *.
  pose proof (sum_near _ _ _ Al Bl (abs_sum _ _ _ _ La Lb)) as T.
  pose proof (sum_near _ _ (2.0001 * u * (Rabs (high a) + Rabs (high b))) He
    (nearest_held F64 (low a + low b)) ltac:(linear)).
  split; linear.
Qed.

Theorem add_cancelling_error a b : is_double a -> is_double b ->
  is_double (add_cancelling a b) /\
  Rabs (value (add_cancelling a b) - (value a + value b)) <=
    3.001 * u * u * (Rabs (value a) + Rabs (value b)).
Proof.
  intros A B. destruct (sum_parts a b A B) as [_ E]. unfold add_cancelling. cbv zeta.
  edestruct two_sum_exact as [V D]; [| | split; [exact D | now rewrite V]]; apply nearest_held.
Qed.

Example add_cancelling_error_example : is_double (add_cancelling (plain 3) (plain (-3))).
Proof. apply add_cancelling_error; now apply plain_is_double, small_integer_held. Qed.

Definition keeps a b := Rabs (value a) + Rabs (value b) <= 4 * Rabs (value a + value b) + 100 * eta.

Theorem signed_add_error a b : is_double a -> is_double b -> keeps a b ->
  is_double (add a b) /\
  Rabs (value (add a b) - (value a + value b)) <= 3.001 * u * u * (Rabs (value a) + Rabs (value b)).
Proof.
  intros A B K. destruct (sum_parts a b A B) as [W E]. unfold add, keeps in *. cbv zeta.
  edestruct ordered_sum_loose as [V D];
    [| | | split; [exact D | now rewrite V]]; try apply nearest_held.
  set (w := fl (low _ + _)) in *. set (s := high (two_sum _ _)) in *. apply abs_near in E.
  pose proof (Rabs_triang s w). pose proof (Rabs_pos s). pose proof eta_small. unfold u in *. lra.
Qed.

Lemma keeps_larger a b : Rabs (value b) <= Rabs (value a) / 2 + 10 * eta -> keeps a b.
Proof.
  intros H. pose proof (abs_near (value a + value b) (value a) (Rabs (value b))) as N.
  replace (_ + _ - value a) with (value b) in N by ring. specialize (N (Rle_refl _)).
  pose proof (Rabs_pos (value a)). pose proof eta_small. unfold keeps. lra.
Qed.

Example signed_add_error_example : is_double (add (plain 3) (plain (-1))).
Proof.
  apply signed_add_error; try now apply plain_is_double, small_integer_held.
  apply keeps_larger. rewrite !plain_value, (Rabs_pos_eq 3); linear.
Qed.

(** * Products *)

Lemma two_product_near a b : holds F64 a -> holds F64 b ->
  Rabs (value (two_product a b) - a * b) <= eta / 2.
Proof.
  intros A B. destruct (Rle_dec (bpow radix2 (-969)) (Rabs (a * b))) as [| Tiny].
  { rewrite two_product_exact by easy. linear. }
  change (bpow radix2 (-969)) with (bpow radix2 (53 + -1022)) in Tiny. rewrite bpow_plus in Tiny.
  change (~ 9007199254740992 * eta <= Rabs (a * b)) in Tiny.
  pose proof (fl_close (a * b) (9007199254740992 * eta) ltac:(lra)). clear Tiny.
  pose proof (fl_close (a * b + - fl (a * b)) (2 * eta) ltac:(linear)).
  unfold value, two_product. cbn [high low]. linear.
Qed.

Theorem mul_error a b : is_double a -> is_double b ->
  is_double (mul a b) /\
  Rabs (value (mul a b) - value a * value b) <= 7 * u * u * Rabs (value a * value b) + eta.
Proof.
  intros A B. destruct (value_size a A) as (Pa & Sa & _), (value_size b B) as (Pb & Sb & _).
  destruct A as (Ah & _ & La), B as (Bh & _ & Lb). unfold mul. cbv zeta.
  set (size := Rabs (high a) * Rabs (high b)). assert (P : 0 <= size) by now apply Rmult_le_pos.
  assert (S : 0.99 * size <= Rabs (value a * value b)).
  { rewrite Rabs_mult. apply Rmult_le_compat with (3 := Sa) in Sb; unfold size, u in *; lra. }
  pose proof (two_product_near _ _ Ah Bh) as E. unfold value at 1 in E.
  pose proof (fl_close (high a * high b) _ (Rle_refl _)) as F. pose proof (abs_near _ _ _ F) as G.
  change (fl (high a * high b)) with (high (two_product (high a) (high b))) in F, G.
  rewrite Rabs_mult in F, G. fold size in F, G.
  assert (H : holds F64 (high (two_product (high a) (high b)))) by apply nearest_held.
  assert (L : Rabs (low (two_product (high a) (high b))) <= 1.001 * u * size + 3 * u * eta).
  { cbn [two_product high low] in *. clear E G S Sa Sb La Lb.
    pose proof (fl_close (high a * high b + - fl (high a * high b)) (u * (size + eta))
      ltac:(linear)). linear. }
  destruct (two_product _ _) as [p e]. cbn [high low] in *.
  assert (Cross : Rabs (high a * low b) <= u * size /\ Rabs (low a * high b) <= u * size /\
    Rabs (low a * low b) <= u * u * size).
  { pose proof (abs_product _ _ _ _ (Rle_refl (Rabs (high a))) Lb).
    pose proof (abs_product _ _ _ _ La (Rle_refl (Rabs (high b)))).
    pose proof (abs_product _ _ _ _ La Lb). unfold size. lra. }
  destruct Cross as (C1 & C2 & C3). clearbody size. clear Sa Sb La Lb Pa Pb F.
  pose proof (fl_close (low a * high b + e) (2.01 * u * size + 3 * u * eta) ltac:(linear)) as F1.
  set (inner := fl (low a * _ + _)) in *.
  pose proof (fl_close (high a * low b + inner) (3.02 * u * size + 5 * u * eta) ltac:(linear)).
  destruct (ordered_sum_loose p (fl (high a * low b + inner)) H (nearest_held _ _)) as [-> D].
  - assert (Rabs (fl (high a * low b + inner)) <= 4 * u * size + 7 * u * eta) by linear.
    pose proof eta_small. unfold u in *. lra.
  - split; [easy |]. unfold value in *. linear.
Qed.

Example mul_error_example : is_double (mul (plain 3) (plain (-5))).
Proof. apply mul_error; now apply plain_is_double, small_integer_held. Qed.

Lemma mul_size a b A B : is_double a -> is_double b -> Rabs (value a) <= A -> Rabs (value b) <= B ->
  Rabs (value (mul a b)) <= 1.001 * (A * B) + eta.
Proof.
  intros Da Db Ha Hb. destruct (mul_error a b Da Db) as [_ E%abs_near].
  pose proof (abs_product _ _ _ _ Ha Hb). pose proof (Rabs_pos (value a * value b)).
  unfold u in *. lra.
Qed.

(** * Chains *)

(** On the scale [s], [x] is at most [size], and [d] is within [e]·u² of it. *)
Definition about s d x size e :=
  is_double d /\ Rabs x <= size * s /\ Rabs (value d - x) <= e * u * u * s.

Lemma about_le s t d x y X Y e f :
  about s d x X e -> x = y -> X * s <= Y * t -> e * s <= f * t -> about t d y Y f.
Proof. intros (D & S & E) <- ? ?. split; [easy |]. unfold u in *. lra. Qed.

Lemma about_exactly s d size : is_double d -> Rabs (value d) <= size * s ->
  about s d (value d) size 0.
Proof. intros D S. split; [easy |]. split; [easy | apply Rabs_le; lra]. Qed.

Lemma about_size s d x X e : about s d x X e -> Rabs (value d) <= (X + e * u * u) * s.
Proof. intros (_ & S & E%abs_near). lra. Qed.

Lemma about_mul s t a b x y X Y e f : about s a x X e -> about t b y Y f ->
  eta <= 1e-35 * (s * t) ->
  about (s * t) (mul a b) (x * y) (X * Y)
    ((e + 7 * (X + e * u * u)) * (Y + f * u * u) + X * f + 0.001).
Proof.
  intros A B S. pose proof (about_size _ _ _ _ _ A) as Sa.
  pose proof (about_size _ _ _ _ _ B) as Sb.
  destruct A as (Da & Hx & Ea), B as (Db & Hy & Eb), (mul_error a b Da Db) as [D E].
  split; [easy |]. split; [pose proof (abs_product _ _ _ _ Hx Hy); lra |].
  pose proof (abs_product _ _ _ _ Sa Sb).
  pose proof (abs_sum _ _ _ _ (abs_product _ _ _ _ Ea Sb) (abs_product _ _ _ _ Hx Eb)) as M.
  replace (_ * value b + _) with (value a * value b - x * y) in M by ring.
  apply Rle_trans with (1 := abs_via _ _ _ _ _ E M). pose proof eta_small. unfold u in *. lra.
Qed.

Lemma about_sum s a b c x y X Y e f : about s a x X e -> about s b y Y f ->
  is_double c /\
    Rabs (value c - (value a + value b)) <= 3.001 * u * u * (Rabs (value a) + Rabs (value b)) ->
  about s c (x + y) (X + Y) (e + f + 3.001 * (X + Y + (e + f) * u * u)).
Proof.
  intros A B [D E]. pose proof (about_size _ _ _ _ _ A). pose proof (about_size _ _ _ _ _ B).
  destruct A as (_ & Hx & Ea), B as (_ & Hy & Eb). split; [easy |]. split; [linear |].
  apply Rabs_le_inv in E, Ea, Eb. apply Rabs_le. unfold u in *. lra.
Qed.

Lemma about_add s a b x y X Y e f : about s a x X e -> about s b y Y f -> keeps a b ->
  about s (add a b) (x + y) (X + Y) (e + f + 3.001 * (X + Y + (e + f) * u * u)).
Proof.
  intros A B K. apply (about_sum s a b); try easy.
  apply signed_add_error; [apply A | apply B | easy].
Qed.

Lemma about_cancelling s a b x y X Y e f : about s a x X e -> about s b y Y f ->
  about s (add_cancelling a b) (x + y) (X + Y) (e + f + 3.001 * (X + Y + (e + f) * u * u)).
Proof.
  intros A B. apply (about_sum s a b); try easy. apply add_cancelling_error; [apply A | apply B].
Qed.

(** Proves an [about] from [H], whose numbers are no larger. *)
Ltac weaken H := apply (about_le _ _ _ _ _ _ _ _ _ H); [try ring | linear ..].
