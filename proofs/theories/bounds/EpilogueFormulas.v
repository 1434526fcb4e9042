(** The activations, and the bounds of [matmul.rs] as real numbers. [Samples.v] compares the two.

    [a] and [d] are the errors of exp and division in ULP. The factors of z are the integer [sum],
    the [scale] and the [token] scale, and the computed z has [n] roundings. *)

From Coquelicot Require Import Coquelicot.
From Tileproof.Bounds Require Export Formats.

Inductive activation := Identity | Relu | Gelu | GeluTanh | FastGelu | Silu.

Definition logistic w := 1 / (1 + exp (- w)).
Definition density z := exp (- (z * z) / 2) / sqrt (2 * PI).

(** The normal distribution, by its integral. *)
Definition probability z := 1 / 2 + RInt density 0 z.
Definition erf x := 2 * probability (x * sqrt 2) - 1.
Definition gelu_slope z := probability z + z * density z.

(** The w of an activation that is z·σ(w). *)
Definition argument g z :=
  match g with
  | GeluTanh => (z + z * z * z * 0.044715) * sqrt (8 / PI)
  | FastGelu => z * 1.702
  | _ => z
  end.

Definition activate g z :=
  match g with
  | Identity => z
  | Relu => Rmax z 0
  | Gelu => z * probability z
  | _ => z * logistic (argument g z)
  end.

(** * Underflow *)

Definition tiny f part := if Rlt_dec (Rabs part) (2 * min_normal f) then 1 else 0.

(** The factors that multiply what a scale, or a product of two factors, may lose. *)
Definition carried f sum scale token :=
  tiny f scale * Rabs (sum * token) + tiny f token * Rabs (sum * scale) +
  tiny f (sum * scale) * Rabs token + tiny f (sum * token) * Rabs scale +
    tiny f (scale * token) * Rabs sum.

Definition in_result f := 2.1 * loss f + 3 * roundoff f * min_normal f.

Definition underflow f sum scale token := 1.25 * (loss f * (carried f sum scale token + 1)) +
  in_result f.

(** * Rounding *)

Definition cancellation f a z := (6 + a) * roundoff f * Rabs z.

Definition gelu_bound f a n z :=
  roundoff f * (n * Rabs (z * gelu_slope z) + 4 * Rabs (z * probability z)) + cancellation f a z.

(** The roundings of w's own steps, and how many times it takes those of z. *)
Definition in_argument g := match g with GeluTanh => 7 | FastGelu => 2 | _ => 0 end.
Definition degree g := match g with GeluTanh => 3 | _ => 1 end.

Definition in_gate f r w := gamma f r * (Rmax (- w) 0 + 0.28 / (1 - gamma f r)).

Definition logistic_bound f g n in_w elsewhere z :=
  let w := argument g z in
  let log_error := gamma f (n + elsewhere) + in_gate f (degree g * n + in_w) w in
  Rabs z * (logistic w * (exp log_error - 1) + min_normal f).

Definition allows_no_error g z := if Req_EM_T z 0 then true else
  match g with Relu => if Rlt_dec z 0 then true else false | _ => false end.

(** * The `bounded` grade *)

Definition rounds_scales t := match t with F32 | F64 => false | _ => true end.

Definition epilogue_bound (t : format) a g sum scale token :=
  let z := IZR sum * scale * token in
  let n := if rounds_scales t then 5 else 3 in
  let gated := logistic_bound t g n (in_argument g + 2) (7 + 3 * a) z in
  if allows_no_error g z then 0 else
  match g with
  | Identity | Relu => gamma t n * Rabs z
  | Gelu => gelu_bound t a n z
  | GeluTanh => gated + cancellation t a z
  | FastGelu | Silu => gated
  end + underflow t (IZR sum) scale token.

(** * The Ascend kernel, which has no erf GELU *)

Definition count_if (b : bool) := if b then 1 else 0.

Definition ascend_steps g a d := match g with GeluTanh => 2 + 2 * d + 3 * a | _ =>
  1 + 2 * d + 2 * a end.

Definition ascend_bound a d g has_token sum scale token :=
  let z := IZR sum * scale * token in
  let n := count_if (2 ^ 24 <? Z.abs sum)%Z + 1 + count_if has_token in
  if allows_no_error g z then 0 else
  match g with
  | Identity | Relu => gamma F32 n * Rabs z
  | _ => logistic_bound F32 g n (in_argument g) (ascend_steps g a d) z
  end + underflow F32 (IZR sum) scale token.
