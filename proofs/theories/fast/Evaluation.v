(** Runs the models at rational points, for [Samples.v].

    [evaluate] replaces each real operation by the rational one that equals it, and computes. This
    is a comparison at points, and no proof that a model is the Rust everywhere. *)

From Coq Require Import QArith Qround Qabs Qreals.
From Tileproof.Fast Require Export Scan Short Tails.

Local Open Scope R_scope.

Definition two_to e : Q :=
  match e with Z.neg p => Qinv (inject_Z (Z.pow_pos 2 p)) | _ => inject_Z (2 ^ e) end.

Definition magnitude q :=
  let e := (Zdigits radix2 (Qnum q) - Zdigits radix2 (QDen q))%Z in
  if Qlt_le_dec (Qabs q) (two_to e) then e else (e + 1)%Z.

Definition half_even q :=
  match Qcompare (q - inject_Z (Qfloor q)) (1 # 2) with
  | Lt => Qfloor q
  | Eq => if negb (Z.even (Qfloor q)) then Qceiling q else Qfloor q
  | Gt => Qceiling q
  end.

Definition rounded t q : Q :=
  if Qeq_dec q 0 then 0%Q else
  let e := exponents t (magnitude q) in Qmult (inject_Z (half_even (q * two_to (- e)))) (two_to e).

Fixpoint rational_horner t cs x : Q :=
  match cs with
  | [] => 0%Q
  | c :: rest => match rest with [] => c | _ => rounded t (rational_horner t rest x * x + c) end
  end.

Definition equals x q := x = Q2R q.

Lemma of_integer n : IZR n = Q2R (inject_Z n).
Proof. unfold Q2R. simpl. field. Qed.

Lemma of_inverse x q : equals x q -> equals (/ x) (/ q).
Proof.
  intros ->. symmetry. destruct (Qeq_dec q 0) as [Z | N]; [| now apply Q2R_inv].
  rewrite (Qeq_eqR _ _ Z), (Qeq_eqR (/ q) 0) by now rewrite Z. now rewrite RMicromega.Q2R_0, Rinv_0.
Qed.

Lemma of_bpow e : bpow radix2 e = Q2R (two_to e).
Proof. destruct e; [| | apply of_inverse]; apply of_integer. Qed.

Lemma of_abs q : Rabs (Q2R q) = Q2R (Qabs q).
Proof. destruct q as [n d]. unfold Q2R. simpl. now rewrite Rabs_mult, Rabs_inv, <- !abs_IZR. Qed.

Lemma of_floor q : Zfloor (Q2R q) = Qfloor q.
Proof. destruct q. now apply Zfloor_div. Qed.

Lemma of_mag q : ~ (q == 0)%Q -> mag radix2 (Q2R q) = magnitude q :> Z.
Proof.
  intros N. assert (A : Qnum q <> 0%Z) by (unfold Qeq in N; simpl in N; lia).
  assert (P : Q2R q <> 0) by (rewrite (of_integer 0); now intros ?%eqR_Qeq).
  pose proof (mag_div radix2 (IZR (Qnum q)) (IZR (QDen q)) (IZR_neq _ _ A)
    (IZR_neq (QDen q) 0 ltac:(easy))) as M.
  rewrite <- !Zdigits_mag in M by easy. change (_ / _) with (Q2R q) in M. unfold magnitude.
  set (e := (Zdigits radix2 _ - _)%Z) in *.
  destruct Qlt_le_dec as [L%Qlt_Rlt | L%Qle_Rle]; rewrite <- of_abs, <- of_bpow in L.
  - apply mag_le_bpow in L; [lia | easy].
  - apply mag_gt_bpow in L. lia.
Qed.

Lemma of_half_even q : ZnearestE (Q2R q) = half_even q.
Proof.
  unfold Znearest, half_even, Zceil, Qceiling.
  rewrite <- Q2R_opp, !of_floor, (of_integer (Qfloor q)), <- Q2R_minus.
  replace (/ 2) with (Q2R (1 # 2)) by apply Rmult_1_l.
  destruct (Qcompare_spec (q - inject_Z (Qfloor q)) (1 # 2)) as [H%Qeq_eqR | H%Qlt_Rlt | H%Qlt_Rlt];
    [now rewrite Rcompare_Eq | now rewrite Rcompare_Lt | now rewrite Rcompare_Gt].
Qed.

Lemma of_nearest t x q : equals x q -> equals (nearest t x) (rounded t q).
Proof.
  intros ->. unfold equals, rounded. destruct Qeq_dec as [->%Qeq_eqR | N].
  - rewrite RMicromega.Q2R_0. apply nearest_zero.
  - unfold nearest, round, scaled_mantissa, cexp, F2R. cbn [Fnum Fexp].
    now rewrite (of_mag q N), !of_bpow, <- Q2R_mult, of_half_even, Q2R_mult, <- of_integer.
Qed.

Lemma of_sum x y p q : equals x p -> equals y q -> equals (x + y) (p + q).
Proof. intros -> ->. symmetry. apply Q2R_plus. Qed.

Lemma of_product x y p q : equals x p -> equals y q -> equals (x * y) (p * q).
Proof. intros -> ->. symmetry. apply Q2R_mult. Qed.

Lemma of_opposite x q : equals x q -> equals (- x) (- q).
Proof. intros ->. symmetry. apply Q2R_opp. Qed.

Lemma of_power n : equals (2 ^ n) (two_to (Z.of_nat n)).
Proof. unfold equals. now rewrite <- of_bpow, bpow_powerRZ, <- pow_powerRZ. Qed.

Lemma of_scale x q : equals x q -> equals (bpow radix2 (Zfloor x)) (two_to (Qfloor q)).
Proof. intros ->. rewrite of_floor. apply of_bpow. Qed.

Lemma of_choice x y a b p q r s : equals x p -> equals y q -> equals a r -> equals b s ->
  equals (if Rlt_dec x y then a else b) (if Qlt_le_dec p q then r else s).
Proof.
  intros -> -> A B. destruct Qlt_le_dec as [L%Qlt_Rlt | L%Qle_Rle], Rlt_dec; try easy; lra.
Qed.

Lemma of_size x q : equals x q -> equals (Rabs x) (Qabs q).
Proof. intros ->. apply of_abs. Qed.

Lemma of_horner t cs x ps q :
  Forall2 equals cs ps -> equals x q -> equals (horner t cs x) (rational_horner t ps q).
Proof.
  intros H X. induction H as [| c p cs ps C H IH]; [apply (of_integer 0) |]. destruct H; [easy |].
  apply of_nearest, of_sum; [now apply of_product | easy].
Qed.

Lemma of_binade x q k :
  equals x q -> (if Qeq_dec q 0 then None else Some (magnitude q - 1)%Z) = Some k -> binade x = k.
Proof.
  intros ->. destruct Qeq_dec as [| N]; [easy |]. intros [= <-]. unfold binade. now rewrite of_mag.
Qed.

Lemma same x y p q : equals x p -> equals y q -> Qeq_bool p q = true -> x = y.
Proof. intros -> -> H. now apply Qeq_eqR, Qeq_bool_eq. Qed.

Definition equal_parts d (p : Q * Q) := equals (high d) (fst p) /\ equals (low d) (snd p).

Lemma of_parts x y p q : equals x p -> equals y q -> equal_parts (Parts x y) (p, q).
Proof. now split. Qed.

Lemma of_high d p : equal_parts d p -> equals (high d) (fst p).
Proof. now intros []. Qed.

Lemma of_low d p : equal_parts d p -> equals (low d) (snd p).
Proof. now intros []. Qed.

Lemma same_parts d x y p q r : equal_parts d p -> equals x q -> equals y r ->
  (let (h, l) := p in Qeq_bool h q && Qeq_bool l r)%bool = true -> d = Parts x y.
Proof.
  destruct d, p. intros [] X Y []%Bool.andb_true_iff. f_equal; eapply same; eassumption.
Qed.

(** A double-double operation uses each argument many times. It is replaced by one rational
    function, so that an argument is computed once. *)
Class unary f := of_unary : {g | forall a p, equal_parts a p -> equal_parts (f a) (g p)}.

Class binary {A P} (equal : A -> P -> Prop) f :=
  of_binary : {g | forall a b p q, equal a p -> equal b q -> equal_parts (f a b) (g p q)}.

Ltac rational :=
  lazymatch goal with
  | H : equals ?x _ |- equals ?x _ => exact H
  | H : equal_parts ?d _ |- equal_parts ?d _ => exact H
  | |- equal_parts ?d _ =>
    lazymatch d with
    | Parts _ _ => eapply of_parts; rational
    | plain _ => unfold plain at 1; rational
    | ?f _ _ => let i := constr:(_ : binary _ f) in eapply (proj2_sig i); rational
    | ?f _ => let i := constr:(_ : unary f) in eapply (proj2_sig i); rational
    | _ => unfold d; rational
    end
  | |- Forall2 _ [] _ => apply Forall2_nil
  | |- Forall2 _ (_ :: _) _ => eapply Forall2_cons; rational
  | |- Forall2 _ ?name _ => unfold name; rational
  | |- equals ?x _ =>
    lazymatch x with
    | IZR ?n => exact (of_integer n)
    | Q2R _ => exact (eq_refl x)
    | 2 ^ ?n => exact (of_power n)
    | nearest _ _ => eapply of_nearest; rational
    | horner _ _ _ => eapply of_horner; rational
    | _ + _ => eapply of_sum; rational
    | _ * _ => eapply of_product; rational
    | - _ => eapply of_opposite; rational
    | / _ => eapply of_inverse; rational
    | _ - _ => unfold Rminus at 1; eapply of_sum; rational
    | _ / _ => unfold Rdiv at 1; eapply of_product; rational
    | bpow _ (Zfloor _) => eapply of_scale; rational
    | bpow _ ?k => exact (of_bpow k)
    | high _ => eapply of_high; rational
    | low _ => eapply of_low; rational
    | Rabs _ => eapply of_size; rational
    | if _ then _ else _ => eapply of_choice; rational
    | _ => unfold x; rational
    end
  end.

Ltac evaluate_reals :=
  cbv [decay lifted_decay fast_ln fast_ln_1p log_bound computed_tail computed_exponent power mills
    lift by_format sums_along sums_across totals add_rows length Nat.div2 firstn skipn hd];
  try (erewrite of_binade; [| rational | vm_compute; reflexivity]); cbv [from_quotient series];
  repeat lazymatch goal with
  | |- _ :: _ = _ :: _ => apply (f_equal2 cons)
  | |- [] = [] => reflexivity
  end;
  (eapply same; [rational | rational | vm_compute; reflexivity]).

(** * Double-doubles *)

Ltac find_function f := eexists; intros; cbv beta zeta delta [f steps]; rational.

Global Instance of_two_sum : binary equals two_sum.
Proof. find_function two_sum. Defined.

Global Instance of_ordered_sum : binary equals ordered_sum.
Proof. find_function ordered_sum. Defined.

Global Instance of_two_product : binary equals two_product.
Proof. find_function two_product. Defined.

Global Instance of_add : binary equal_parts add.
Proof. find_function add. Defined.

Global Instance of_add_cancelling : binary equal_parts add_cancelling.
Proof. find_function add_cancelling. Defined.

Global Instance of_mul : binary equal_parts mul.
Proof. find_function mul. Defined.

Global Instance of_reduced : unary reduced.
Proof. find_function reduced. Defined.

Global Instance of_excess : unary excess.
Proof. find_function excess. Defined.

Global Instance of_short_excess : unary short_excess.
Proof. find_function short_excess. Defined.

(** A table of which one entry is read. *)
Definition only index entry i := if (i =? index)%Z then entry else plain 0.

Lemma computed x p q : equals x p -> p = q -> x = Q2R q.
Proof. now intros -> <-. Qed.

Lemma only_power index entry x q n : equals x q ->
  ((Qfloor q mod 4096)%Z, (Qfloor q / 4096)%Z) = (index, n) ->
  table_power (only index entry) (Zfloor x) = scaled entry (bpow radix2 n).
Proof. intros -> [= <- <-]. unfold table_power, only. now rewrite of_floor, Z.eqb_refl. Qed.

Ltac evaluate_guess :=
  lazymatch goal with
  | |- ?log _ (Parts ?x ?y) = _ =>
    let E := fresh in
    eassert (E : fast_ln_1p (high (Parts x y)) = _) by
      (cbv [fast_ln_1p high]; erewrite of_binade; [| rational | vm_compute; reflexivity];
       cbv [from_quotient series]; eapply computed; [rational | vm_compute; reflexivity]);
    unfold log; rewrite E; clear E
  end.

Ltac evaluate_parts :=
  lazymatch goal with
  | |- double_ln_1p _ _ = _ => evaluate_guess
  | |- short_ln_1p _ _ = _ => evaluate_guess
  | |- _ => idtac
  end;
  cbv [double_decay short_decay];
  try (erewrite only_power; [| unfold steps; rational | vm_compute; reflexivity]);
  cbv [corrected short_corrected misfit scaled]; eapply same_parts; [rational .. | vm_compute; reflexivity].

Ltac evaluate :=
  lazymatch goal with |- _ = Parts _ _ => evaluate_parts | |- _ => evaluate_reals end.
