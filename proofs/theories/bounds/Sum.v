(** A sum of non-negative floating-point numbers, in any tree, errs by at most γ(height).

    Every addition is Flocq's, in any format with subnormals. Underflow costs nothing, because a
    subnormal sum is exact. Overflow is not modelled. *)

From Flocq Require Import Plus_error.
From Tileproof.Bounds Require Export Formats.

(** An order of merging. [Nothing] is a partial result of no terms, such as a cleared carry. *)
Inductive tree := Nothing | Term (x : R) | Merge (left right : tree).

Fixpoint terms t :=
  match t with Nothing => [] | Term x => [x] | Merge l r => terms l ++ terms r end.

Fixpoint height t := match t with Merge l r => S (max (height l) (height r)) | _ => O end.

Definition total := fold_right Rplus 0.

Lemma total_app xs ys : total (xs ++ ys) = total xs + total ys.
Proof. induction xs; simpl; lra. Qed.

Lemma total_nonneg xs : Forall (Rle 0) xs -> 0 <= total xs.
Proof. induction 1; simpl; lra. Qed.

Fixpoint float_sum format t :=
  match t with
  | Nothing => 0
  | Term x => x
  | Merge l r => nearest format (float_sum format l + float_sum format r)
  end.

Lemma float_sum_held format t : Forall (holds format) (terms t) ->
  holds format (float_sum format t).
Proof.
  destruct t; simpl; intros H; [apply generic_format_0 | now inversion H |].
  apply generic_format_round; auto with typeclass_instances.
Qed.

Lemma height_merge l r x : 0 <= x ->
  exists h, INR (height (Merge l r)) * x = h + x /\ INR (height l) * x <= h /\
    INR (height r) * x <= h.
Proof.
  exists (INR (max (height l) (height r)) * x). cbn [height]. rewrite S_INR. split; [ring |].
  split; apply Rmult_le_compat_r; auto; apply le_INR; lia.
Qed.

Lemma float_sum_factor (f : format) t : Forall (holds f) (terms t) -> Forall (Rle 0) (terms t) ->
  exists c, factor (INR (height t) * roundoff f) c /\ float_sum f t = total (terms t) * c.
Proof.
  sane f. induction t as [| | l IHl r IHr]; try (exists 1; split; [apply factor_one |]; simpl; lra).
  cbn [terms float_sum]. intros [Fl Fr]%Forall_app [Pl Pr]%Forall_app.
  destruct (height_merge l r (roundoff f)) as (h & -> & Hl & Hr); [lra |].
  destruct (IHl Fl Pl) as (c & Hc & El), (IHr Fr Pr) as (d & Hd & Er).
  destruct (factor_blend h (total (terms l)) (total (terms r)) c d) as (e & He & E);
    eauto using total_nonneg, factor_le.
  destruct (FLT_plus_error_N_ex radix2 (least_exponent f) (precision f) (fun n => negb (Z.even n))
    _ _ (float_sum_held f l Fl) (float_sum_held f r Fr)) as (v & Hv & Ev).
  exists (e * (1 + v)). split.
  - apply factor_mul, one_rounding; [easy |]. rewrite <- flocq_roundoff.
    now replace (1 + v - 1) with v by ring.
  - unfold nearest, exponents. rewrite Ev, El, Er, E, total_app. ring.
Qed.

Theorem tree_sum_error (f : format) t :
  Forall (holds f) (terms t) -> Forall (Rle 0) (terms t) -> INR (height t) * roundoff f < 1 ->
  Rabs (float_sum f t - total (terms t)) <= gamma f (INR (height t)) * total (terms t).
Proof.
  intros Hf Hp Hh. destruct (float_sum_factor f t Hf Hp) as (c & Hc & ->).
  replace (total (terms t) * c - total (terms t)) with ((c - 1) * total (terms t)) by ring.
  apply abs_product; [now apply factor_growth | rewrite Rabs_pos_eq; auto using total_nonneg,
    Rle_refl].
Qed.

Example tree_sum_error_example :
  let t := Merge (Merge (Term (bpow radix2 24)) (Term (bpow radix2 0))) (Term (bpow radix2 (-149)))
    in
  Rabs (float_sum F32 t - total (terms t)) <= gamma F32 (INR 2) * total (terms t).
Proof.
  apply (tree_sum_error F32); [| | simpl; lra]; cbn [terms app];
    repeat (apply Forall_cons || apply Forall_nil); try apply bpow_ge_0;
      now apply generic_format_bpow.
Qed.
