(** What the theorems assume of each operation, and what follows at once.

    Every step of a kernel is a relation between its exact result and the one returned, so a theorem
    covers every device that stays within it: one that rounds to nearest, with or without flushing
    subnormals, and one that does some steps exactly or in a wider type. [Formats.v] shows that
    Flocq's rounding does. Numbers are real: overflow, infinities and NaN are outside the model. *)

From Tileproof.Bounds Require Export Factors.

Record arithmetic := {
  roundoff : R;
  min_normal : R;
  (** The most that a result loses when it underflows. *)
  loss : R;
  is_sane :
    0 < roundoff <= / 256 /\ 0 <= loss <= min_normal /\ min_normal <= roundoff / 8 /\
    roundoff * min_normal <= loss <= roundoff * roundoff / 8 }.

Ltac sane f := destruct (is_sane f) as ((? & ?) & (? & ?) & ? & ? & ?).

Definition gamma f n := growth (n * roundoff f).

(** A sum, product or conversion whose exact result is [x] returns [r]. *)
Definition rounds f x r :=
  (exists c, Rabs (c - 1) <= roundoff f / (1 + roundoff f) /\ r = x * c) \/
  (Rabs x < min_normal f /\ Rabs (r - x) <= loss f /\ (r = 0 \/ Rabs (r - x) <= Rabs r / 2)).

(** A function that is within [ulps] returns [r]. It is exact at zero. *)
Definition accurate f ulps x r :=
  let e := 2 * ulps * roundoff f in
  (exists c, Rabs (c - 1) <= e /\ r = x * c) \/
  (0 < Rabs x < min_normal f /\ Rabs (r - x) <= e * min_normal f) \/
  (r = 0 /\ (1 - e) * Rabs x < loss f).

(** An exp is never negative, and may flush a subnormal result in any format. *)
Definition accurate_exp f ulps x r :=
  0 <= r /\ (accurate f ulps (exp x) r \/ r = 0 /\
    (1 - 2 * ulps * roundoff f) * exp x < min_normal f).

(** The accuracies that [Primitives::check] accepts. *)
Definition usable f ulps := / 2 <= ulps /\ ulps * roundoff f <= / 128.

Lemma usable_range f a : usable f a -> roundoff f <= 2 * a * roundoff f <= / 64.
Proof. intros []. sane f. nra. Qed.

Lemma loss_small f : loss f <= roundoff f / 2048.
Proof. sane f. nra. Qed.

Lemma rounds_exactly f x : rounds f x x.
Proof.
  sane f. left. exists 1. split; [| ring]. rewrite Rminus_diag_eq, Rabs_R0 by easy.
  apply le_quotient; lra.
Qed.

Lemma accurate_exactly f a x : 0 <= a -> accurate f a x x.
Proof. sane f. left. exists 1. split; [apply Rabs_le; nra | ring]. Qed.

Lemma exp_exactly f a x : 0 <= a -> accurate_exp f a x (exp x).
Proof. split; [left; apply exp_pos | left; now apply accurate_exactly]. Qed.

Lemma one_rounding f c : Rabs (c - 1) <= roundoff f / (1 + roundoff f) ->
  factor (roundoff f) c /\ Rabs (c - 1) <= roundoff f.
Proof.
  sane f. set (u := roundoff f) in *. intros Hc%Rabs_le_inv.
  assert (E : u / (1 + u) * (1 + u) = u) by (field; lra). set (v := u / (1 + u)) in *.
  assert (0 <= v <= u) by nra. pose proof (exp_tangent u). pose proof (exp_below (- u)).
  split; [split; [apply Rmult_le_reg_r with (1 + u); nra | lra] | apply Rabs_le; lra].
Qed.

(** A rounding is a factor, or else a loss in a small result. *)
Lemma rounds_split f x r : rounds f x r -> exists c e,
  r = x * c + e /\ factor (roundoff f) c /\ Rabs (c - 1) <= roundoff f /\ Rabs e <= loss f /\
  (e = 0 \/ c = 1 /\ 0 < Rabs x < min_normal f).
Proof.
  sane f. intros [(c & []%one_rounding & ->) | (Hx & Hr & Hs)].
  - exists c, 0. rewrite Rabs_R0. intuition lra.
  - exists 1, (r - x). split; [ring |]. split; [apply factor_one; lra |].
    split; [apply Rabs_le; lra |]. split; [easy |]. clear - Hx Hs. by_cases; lra.
Qed.

Lemma rounds_error f x r : rounds f x r -> Rabs (r - x) <= roundoff f * Rabs x + loss f.
Proof.
  intros (c & e & -> & _ & Hc & He & _)%rounds_split.
  replace (x * c + e - x) with ((c - 1) * x + e) by ring. auto using abs_sum, abs_product, Rle_refl.
Qed.

Lemma rounds_normal f x r : rounds f x r -> x = 0 \/ min_normal f <= Rabs x ->
  exists c, factor (roundoff f) c /\ r = x * c.
Proof.
  intros (c & e & -> & Hc & _ & _ & He)%rounds_split Hx. exists c. split; [easy |].
  destruct He as [| [_ He]]; [lra |]. destruct Hx as [-> |]; [rewrite Rabs_R0 in He |]; lra.
Qed.

(** A result keeps its sign, and is either zero or at least two thirds of the exact one. *)
Lemma rounds_roughly f x r : rounds f x r -> exists c, r = x * c /\ (c = 0 \/ 2 / 3 <= c <= 2).
Proof.
  sane f. intros [(c & [_ Hc%Rabs_le_inv]%one_rounding & ->) | (_ & _ & Hr)]; [exists c; lra |].
  destruct (Req_dec r 0) as [-> | Hn]; [exists 0; lra |]. destruct Hr as [| Hr]; [easy |].
  assert (x <> 0) by (clear - Hr Hn; by_cases; lra).
  exists (r / x). assert (E : r = x * (r / x)) by now field. split; [easy | right].
  revert E. generalize (r / x). intros c E. clear - Hr E Hn. by_cases; split; nra.
Qed.

Lemma rounds_zero f r : rounds f 0 r -> r = 0.
Proof. intros (c & -> & _)%rounds_roughly. ring. Qed.

Lemma rounds_nonneg f x r : rounds f x r -> 0 <= x -> 0 <= r.
Proof. intros (c & -> & [|])%rounds_roughly ?; nra. Qed.

Lemma accurate_zero f a r : accurate f a 0 r -> r = 0.
Proof. unfold accurate. rewrite Rabs_R0. intros [(c & _ & ->) | [|]]; lra. Qed.

(** A function's result is a factor and a loss. *)
Lemma accurate_split f a x r : usable f a -> accurate f a x r -> exists c e,
  r = x * c + e /\ Rabs (c - 1) <= 2 * a * roundoff f /\
  (Rabs e <= loss f \/ Rabs e <= 2 * a * roundoff f * min_normal f).
Proof.
  sane f. intros Ha%usable_range [(c & Hc & ->) | [[_ Hr] | [-> Hx]]].
  - exists c, 0. rewrite Rabs_R0. intuition lra.
  - exists 1, (r - x). split; [ring |]. split; [apply Rabs_le; lra | now right].
  - exists (1 - 2 * a * roundoff f), (- ((1 - 2 * a * roundoff f) * x)). split; [ring |].
    split; [apply Rabs_le; lra | left]. rewrite Rabs_Ropp, Rabs_mult, Rabs_pos_eq; lra.
Qed.

Lemma accurate_error f a x r : usable f a -> accurate f a x r ->
  Rabs (r - x) <= 2 * a * roundoff f * Rabs x + (loss f + 2 * a * roundoff f * min_normal f).
Proof.
  sane f. intros Ha (c & e & -> & Hc & He)%accurate_split; [| easy]. apply usable_range in Ha.
  replace (x * c + e - x) with ((c - 1) * x + e) by ring.
  apply abs_sum; [auto using abs_product, Rle_refl | destruct He; nra].
Qed.

(** A positive result, such as an exp's: its loss is at most the smallest normal number, and there
    is none unless the result, made as low as it may be, is below that. *)
Definition fades f e x r := exists c k,
  r = x * c + k /\ Rabs (c - 1) <= e /\ - min_normal f <= k <= min_normal f / 64 /\
  (k = 0 \/ (1 - e) * x < min_normal f).

Lemma exp_split f a x r : usable f a -> accurate_exp f a x r ->
  fades f (2 * a * roundoff f) (exp x) r.
Proof.
  sane f. intros Ha%usable_range [_ Hr]. pose proof (exp_pos x).
  unfold accurate in Hr. rewrite (Rabs_pos_eq (exp x)) in Hr by lra.
  set (e := 2 * a * roundoff f) in *.
  assert (Flush : (1 - e) * exp x < min_normal f -> fades f e (exp x) 0).
  { exists (1 - e), (- ((1 - e) * exp x)). split; [ring |]. split; [apply Rabs_le; lra |].
    split; [nra | now right]. }
  destruct Hr as [[(c & Hc & ->) | [[Hx Hr%Rabs_le_inv] | [-> Hx]]] | [-> Hx]];
    try (apply Flush; lra).
  - exists c, 0. intuition lra.
  - exists 1, (r - exp x). split; [ring |]. split; [apply Rabs_le; lra |].
    split; [nra | right; nra].
Qed.

(** The same arithmetic, for an execution in which nothing underflows. *)
Definition without_underflow (f : arithmetic) : arithmetic.
Proof. refine {| roundoff := roundoff f; min_normal := 0; loss := 0 |}. abstract (sane f; nra).
Defined.
