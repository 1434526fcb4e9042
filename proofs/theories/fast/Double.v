(** The double-double operations of [arithmetic/double.rs].

    The two sums are exact, even with underflow, and so is the product if it is not tiny. The sum
    of two double-doubles is covered here if neither is negative, and otherwise in
    [DoubleErrors.v]. *)

From Flocq Require Import Plus_error Mult_error Pff2Flocq.
From Tileproof.Fast Require Export Operations.

Record double := Parts { high : R; low : R }.

Definition value d := high d + low d.

Definition is_double d :=
  holds F64 (high d) /\ holds F64 (low d) /\ Rabs (low d) <= u * Rabs (high d).

Definition two_sum a b :=
  let s := fl (a + b) in let kept :=
    fl (s - a) in Parts s (fl (fl (a - fl (s - kept)) + fl (b - kept))).

Definition ordered_sum large small := let s :=
  fl (large + small) in Parts s (fl (small - fl (s - large))).

Definition two_product a b := let p := fl (a * b) in Parts p (fl (a * b + - p)).

Definition add a b :=
  let leading := two_sum (high a) (high b) in
  ordered_sum (high leading) (fl (low leading + fl (low a + low b))).

Lemma even_is_symmetric n : negb (Z.even n) = negb (negb (Z.even (- (n + 1)))).
Proof. rewrite Z.even_opp, Z.even_add. now destruct (Z.even n). Qed.

Lemma exact_sum_is_double a b rest : holds F64 a -> holds F64 b ->
  fl (a + b) + fl rest = a + b -> is_double (Parts (fl (a + b)) (fl rest)).
Proof.
  intros Ha Hb E. repeat split; try apply nearest_held. cbn [high low].
  destruct (FLT_plus_error_N_round_ex radix2 (least_exponent F64) (precision F64) (fun n =>
    negb (Z.even n)) _ _ Ha Hb)
    as (e & He & F).
  change (a + b = fl (a + b) * (1 + e)) in F. rewrite flocq_roundoff in He.
  replace (fl rest) with (e * fl (a + b)) by lra. apply abs_product; [exact He | apply Rle_refl].
Qed.

Lemma small_integer_held n : (Z.abs n < 1000000)%Z -> holds F64 (IZR n).
Proof. intros H%IZR_lt. apply integer_held. rewrite <- abs_IZR. simpl bpow. lra. Qed.

Theorem two_sum_exact a b :
  holds F64 a -> holds F64 b -> value (two_sum a b) = a + b /\ is_double (two_sum a b).
Proof.
  intros Ha Hb.
  assert (E : value (two_sum a b) = a + b); [| split; [| apply exact_sum_is_double]; assumption].
  now apply (TwoSum_correct (least_exponent F64) (precision F64) _ eq_refl);
    try apply even_is_symmetric.
Qed.

Example two_sum_exact_example : value (two_sum 1 3) = 1 + 3.
Proof. apply two_sum_exact; now apply small_integer_held. Qed.

Theorem ordered_sum_exact a b : holds F64 a -> holds F64 b -> Rabs b <= Rabs a ->
  value (ordered_sum a b) = a + b /\ is_double (ordered_sum a b).
Proof.
  intros Ha Hb H.
  assert (E : value (ordered_sum a b) = a + b);
    [| split; [| apply exact_sum_is_double]; assumption].
  unfold value, ordered_sum. cbn [high low].
  replace (b - fl (fl (a + b) - a)) with (b + fl (a - fl (a + b))).
  - now apply (Fast2Sum_correct (least_exponent F64) (precision F64) _ eq_refl);
      try apply even_is_symmetric.
  - rewrite <- (Ropp_minus_distr (fl (a + b)) a). unfold nearest. now rewrite round_NE_opp.
Qed.

Example ordered_sum_exact_example : value (ordered_sum 3 1) = 3 + 1.
Proof. apply ordered_sum_exact; try now apply small_integer_held. rewrite !Rabs_pos_eq; lra. Qed.

Theorem two_product_exact a b : holds F64 a -> holds F64 b ->
  (a * b <> 0 -> bpow radix2 (-969) <= Rabs (a * b)) -> value (two_product a b) = a * b.
Proof.
  intros Ha Hb H. unfold value, two_product. cbn [high low].
  rewrite (nearest_exact F64 (_ + _)); [ring |].
  replace (a * b + - fl (a * b)) with (- (fl (a * b) - a * b)) by ring.
  apply generic_format_opp, mult_error_FLT; auto with typeclass_instances.
Qed.

Example two_product_exact_example : value (two_product 3 5) = 3 * 5.
Proof.
  apply two_product_exact; try now apply small_integer_held. intros _.
  apply Rle_trans with (bpow radix2 0); [now apply bpow_le | rewrite Rabs_pos_eq; simpl; lra].
Qed.

Lemma sum_near x y most :
  holds F64 x -> holds F64 y -> Rabs (x + y) <= most -> Rabs (fl (x + y) - (x + y)) <= u * most.
Proof.
  intros Hx Hy H. destruct (sum_rounds F64 x y Hx Hy) as (c & [_ Hc] & ->).
  replace ((x + y) * c - (x + y)) with ((c - 1) * (x + y)) by ring. now apply abs_product.
Qed.

Definition is_positive d := is_double d /\ 0 <= high d.

Lemma plain_is_positive x : holds F64 x -> 0 <= x -> is_positive (Parts x 0).
Proof.
  intros. repeat split; try easy; [apply generic_format_0 |]. cbn [high low].
  rewrite Rabs_R0, Rabs_pos_eq; linear.
Qed.

Theorem add_error a b : is_positive a -> is_positive b ->
  is_positive (add a b) /\
    Rabs (value (add a b) - (value a + value b)) <= 3.001 * u * u * (value a + value b).
Proof.
  destruct a as [ah al], b as [bh bl]. intros [(Hah & Hal & La) Pa] [(Hbh & Hbl & Lb) Pb].
  unfold add. cbn [high low] in *. rewrite (Rabs_pos_eq ah) in La by easy.
  rewrite (Rabs_pos_eq bh) in Lb by easy.
  destruct (two_sum_exact ah bh Hah Hbh) as (E & Hs & He & _). unfold value in E.
  assert (S : Rabs (high (two_sum ah bh) - (ah + bh)) <= u * (ah + bh))
    by (apply sum_near; auto; linear).
  destruct (two_sum ah bh) as [s e]. cbn [high low] in *.
  pose proof (sum_near al bl (u * (ah + bh)) Hal Hbl ltac:(linear)) as T.
  pose proof (sum_near e _ (2.0001 * u * (ah + bh)) He (nearest_held F64 (al + bl)) ltac:(linear))
    as W.
  destruct (ordered_sum_exact s (fl (e + fl (al + bl))) Hs (nearest_held _ _)) as [-> D].
  { rewrite (Rabs_pos_eq s); linear. }
  split; [split; [exact D |] | unfold value; cbn [high low]; linear].
  rewrite <- (nearest_zero F64). apply nearest_le. linear.
Qed.

Example add_error_example : is_positive (add (Parts 3 0) (Parts 5 0)).
Proof. apply add_error; (apply plain_is_positive; [now apply small_integer_held | lra]). Qed.
