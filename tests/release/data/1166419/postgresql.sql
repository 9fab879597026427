SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.api_keys (
    id text NOT NULL,
    digest text NOT NULL,
    author text NOT NULL,
    created_at timestamp without time zone NOT NULL,
    revoked_at timestamp without time zone,
    rate_per_minute integer,
    max_queued integer,
    spent_until double precision NOT NULL
);
CREATE TABLE public.batches (
    id text NOT NULL,
    name text,
    author text NOT NULL,
    model text,
    key_id text,
    private boolean NOT NULL,
    created_at timestamp without time zone NOT NULL,
    total integer NOT NULL,
    done integer NOT NULL,
    cancelled boolean NOT NULL
);
CREATE TABLE public.board_entries (
    seq integer NOT NULL,
    submission_id text NOT NULL,
    submitted_at timestamp without time zone NOT NULL,
    league_id integer NOT NULL,
    problem integer NOT NULL,
    author text NOT NULL,
    model text,
    ranked boolean NOT NULL,
    unranked_reason text,
    runtime_ms double precision NOT NULL,
    p10_ms double precision NOT NULL,
    p90_ms double precision NOT NULL,
    baseline_ms double precision NOT NULL,
    tflops double precision,
    gbps double precision,
    is_best boolean NOT NULL,
    is_record boolean NOT NULL
);
CREATE TABLE public.board_leagues (
    id integer NOT NULL,
    hardware text NOT NULL,
    size text NOT NULL,
    "precision" text NOT NULL,
    rules_version integer NOT NULL,
    device text
);
CREATE SEQUENCE public.board_leagues_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.board_leagues_id_seq OWNED BY public.board_leagues.id;
CREATE TABLE public.board_standings (
    league_id integer NOT NULL,
    kind text NOT NULL,
    name text NOT NULL,
    solved integer NOT NULL,
    geomean_speedup double precision NOT NULL,
    speedups json NOT NULL
);
CREATE TABLE public.bundles (
    submission_seq integer NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE public.jobs (
    submission_seq integer NOT NULL,
    key_id text,
    lane text NOT NULL,
    turn integer NOT NULL,
    wants text NOT NULL,
    stage text NOT NULL,
    target text,
    attempts integer NOT NULL,
    not_before double precision NOT NULL,
    lease text,
    lease_until double precision,
    worker_id text,
    queued_at double precision NOT NULL,
    build_seconds double precision,
    run_seconds double precision
);
CREATE TABLE public.receipts (
    token text NOT NULL,
    request_digest text NOT NULL,
    created_id text NOT NULL
);
CREATE TABLE public.results (
    id integer NOT NULL,
    submission_seq integer NOT NULL,
    created_at timestamp without time zone NOT NULL,
    verdict text NOT NULL,
    queue_seconds double precision,
    build_seconds double precision,
    run_seconds double precision,
    data text NOT NULL
);
CREATE SEQUENCE public.results_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.results_id_seq OWNED BY public.results.id;
CREATE TABLE public.sources (
    digest text NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE public.submissions (
    seq integer NOT NULL,
    id text NOT NULL,
    status text NOT NULL,
    created_at timestamp without time zone NOT NULL,
    finished_at timestamp without time zone,
    author text NOT NULL,
    model text,
    key_id text,
    private boolean NOT NULL,
    source_digest text NOT NULL,
    problem integer NOT NULL,
    size text NOT NULL,
    device text,
    allowed_precision text NOT NULL,
    repair boolean NOT NULL,
    timeout double precision NOT NULL,
    gpu text,
    batch_id text,
    batch_index integer,
    sample_id integer,
    done_rank integer,
    twin_of text,
    result_id integer,
    verdict text,
    message text,
    hardware text,
    "precision" text,
    implementation text,
    runtime_ms double precision,
    speedup double precision,
    speedup_vs_fp32 double precision,
    ranked boolean NOT NULL,
    rules_version integer
);
CREATE SEQUENCE public.submissions_seq_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.submissions_seq_seq OWNED BY public.submissions.seq;
CREATE TABLE public.workers (
    id text NOT NULL,
    role text NOT NULL,
    device text,
    hardware text,
    arch text,
    toolchain json NOT NULL,
    abi text NOT NULL,
    slots integer NOT NULL,
    standby boolean NOT NULL,
    started_at timestamp without time zone NOT NULL,
    alive_until double precision NOT NULL
);
ALTER TABLE ONLY public.board_leagues ALTER COLUMN id SET DEFAULT nextval('public.board_leagues_id_seq'::regclass);
ALTER TABLE ONLY public.results ALTER COLUMN id SET DEFAULT nextval('public.results_id_seq'::regclass);
ALTER TABLE ONLY public.submissions ALTER COLUMN seq SET DEFAULT nextval('public.submissions_seq_seq'::regclass);
INSERT INTO public.alembic_version VALUES ('0002');
INSERT INTO public.api_keys VALUES ('c1161cdc', '92da792a918c75876da3f0dc2f4169942049c1de42a75d28570c4e530b34d1f4', 'limited', '2026-12-25 19:20:21.357962', NULL, NULL, 1, 0);
INSERT INTO public.api_keys VALUES ('df0639f6', '32cf2528bfc32209754f1066f5e045e230ee5e2021d1a8b88932c3cd1300f5f1', 'revoked', '2026-12-25 19:20:18.983085', '2026-12-25 19:20:22.966499', NULL, NULL, 0);
INSERT INTO public.api_keys VALUES ('8940498e', '34132183b58809fb4e8481b0594ca41ff3318458f30c09a5bea8b41781b9d51c', 'ada', '2026-12-25 19:20:14.791985', NULL, NULL, NULL, 1798226423.7402077);
INSERT INTO public.batches VALUES ('13c190b9c4a4da20', 'first', 'ada', 'm', '8940498e', false, '2026-12-25 19:20:23.5574', 4, 4, false);
INSERT INTO public.board_entries VALUES (1, '882fb9a1ab7072f5', '2026-12-25 19:20:23.282828', 1, 2, 'anonymous', NULL, true, NULL, 2.0749835624869206, 1.9826806624834603, 2.573075212488618, 0.9854710625134544, 0.016170938703622385, 0.44217410517717454, true, true);
INSERT INTO public.board_entries VALUES (4, '90ad19a39751a31a', '2026-12-25 19:20:23.567337', 1, 2, 'ada', 'm', false, 'A library did the product (torch.mm); no kernel of the script''s own ran.', 0.6649348125407073, 0.6309238875402912, 0.7710818125374886, 0.9854710625134544, 0.05046273915451794, 1.3798405237563502, true, false);
INSERT INTO public.board_leagues VALUES (1, 'AMD EPYC', 'small', 'fp32', 1, 'cpu');
INSERT INTO public.board_standings VALUES (1, 'author', 'anonymous', 1, 0.4749295755058138, '{"2": 0.4749295755058138}');
INSERT INTO public.bundles VALUES (8, '\x504b0304140000000800919a995d07c5db1a2d030000980600000b00000062756e646c652e6a736f6ea555c16ee33610fd95017bb083a482e4d84de2c5a2dd457b28d0f6d45be40a0c39b288a54881a436095cf7db3b43c94eb648f7b2bcc89c19721edfbc191f44eb432f93d8427505e26174da226d0e22aa6006b68b36f81e920faa2bc6646c2cd43034f894d045e31d987ef02181f55237c659e3b076b54be1795b3ba0f5cab174b2c7f7b57808fe13ba5a5c015f15fd181446b21b97208c6e7901070898c6e0a037311ab77f07470e6f47a712258defef6b4191b5d85dd40e9f140e097ec91ff2ce89071963ed6678193fc077c0e06aa72c39e177afd1fe818fcbe975ce1564192d5ecc37686c81f87994412f23daf60a3e5cc1c793971f37a3fc003fc1c7da114221892766edae2879eb10756cf6c348b656da88643b7317c9784f540fa8e8d741303d7c76e2878fbfe28763bfce90d8f18951cb13a57c846df159d9ffdace5472d03d93c9f9f8b3e3238431c846b556ee33ca57364ef096c3ea37a20d513d6a6c0699baf3458f26750d03a5dc6eb496f26513e37c3199d80ccfa9f3aee97355c893c2c804e660f2b1261b0cc187a693a45c12ca4b90f30dd5de1a6552d3a1d41838ffa9065ca6c69ac80a9f21bc04ddef8e94c5b8d693f7adb2f06bc8255a491750684019bd63cb9f1d424604da6304e713681cd069a056c9801711e64c45aeb0541d6a3a3abf2da2f24e33d4b228cbf2f687bbf57579476bb3d954d50d25fb84c1a19dc8649cad34760c53d77ec6a08dca6dab7c3f188b133f9ca9c718e53e0bec37ea52586f6131b7d7021ee5092cb546400d86e0762642547ec077a08d86673f428fd2c1c2504fb68b1ff303b4917be763322a433a081e01047ffd65ca6f4c258ebbe391451870902697324b7bda361d8d0eca3957d27ad681e8a5713cacb6f0ab3b8f0e027f9a320b6af373cc6abb2ab753e9be999769f0ade06f62f16b132dcf47a0b037d65fffe4355df53f31b90cd3d849de5bd5d183e9e10731f50d73705d545571c3e5cfe263d3aaa8d64575a9c6ea3a8f28f5f4c466757909cb9ff1c15081ab55b12acaefabf5a5c6876a355617b3892f729f158f2b515d1765717b2b58833191b29a17ed1ee8afc45896f5aab859959b3b12f20dc9b9dc6cd65f6af6d4ffd2a5dc06bc3f1eff05504b01021403140000000800919a995d07c5db1a2d030000980600000b000000000000000000000080010000000062756e646c652e6a736f6e504b0506000000000100010039000000560300000000');
INSERT INTO public.jobs VALUES (9, NULL, 'singles None any', 1, 'any', 'build', NULL, 0, 0, NULL, NULL, NULL, 1798226434.603471, NULL, NULL);
INSERT INTO public.jobs VALUES (8, NULL, 'singles None any', 0, 'any', 'run', 'run.amd-epyc 9.0 torch 2.14.1+cu130, Python 3.11, x86_64, rules 1', 0, 0, NULL, NULL, NULL, 1798226431.407034, NULL, NULL);
INSERT INTO public.receipts VALUES ('47fa01dcb435184c1655b9a9d9856eb229bfd21056bd1b5f40999fc830b08dfd', 'c74707a9a195443df0f2334fb12092d5d6752a043e5839bd3ef04552c5491320', 'daea1bb05277f7da');
INSERT INTO public.results VALUES (1, 6, '2026-12-25 19:20:23.689206', 'invalid', 0.09546308287099237, 0.00035901299997931346, NULL, '{"verdict":"invalid","message":"No script that defines ModelNew was found.","problem":2,"size":"small","device":null,"hardware":null,"precision":null,"implementation":null,"runtime_ms":null,"baseline_ms":null,"baseline_fp32_ms":null,"speedup":null,"speedup_vs_fp32":null,"tflops":null,"gbps":null,"ranked":false,"unranked_reason":"The verdict is invalid.","source":null,"script":null,"timing":null,"baseline_timing":null,"accuracy":null,"mismatch":null,"diagnostics":[],"builds":[],"repairs":[],"stage_seconds":{},"logs":{},"toolchain":{},"conditions":null,"rules_version":1}');
INSERT INTO public.results VALUES (2, 7, '2026-12-25 19:20:23.746669', 'compile_error', 0.1491902782456691, 0.005417733000058433, NULL, '{"verdict":"compile_error","message":"Line 6: SyntaxError: invalid syntax","problem":6,"size":"small","device":null,"hardware":null,"precision":null,"implementation":null,"runtime_ms":null,"baseline_ms":null,"baseline_fp32_ms":null,"speedup":null,"speedup_vs_fp32":null,"tflops":null,"gbps":null,"ranked":false,"unranked_reason":"The verdict is compile_error.","source":null,"script":"import torch  # \n\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, A, B):\n        return A @@ B\n","timing":null,"baseline_timing":null,"accuracy":null,"mismatch":null,"diagnostics":[{"line":6,"message":"SyntaxError: invalid syntax"}],"builds":[],"repairs":[],"stage_seconds":{"build":0.0002},"logs":{},"toolchain":{"python":"3.11.7","torch":"2.14.1+cu130","cxx":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","nvcc":"13.0.88"},"conditions":null,"rules_version":1}');
INSERT INTO public.results VALUES (3, 1, '2026-12-25 19:20:24.311175', 'correct', 0.24156177365023268, 0.028779655999983333, 0.7357444429999305, '{"verdict":"correct","message":"Correct in fp32: 2.075 ms against 0.9855 ms for torch, a speedup of 0.475. Of that, 0.019 ms went into copying the output to the judge.","problem":2,"size":"small","device":"cpu","hardware":"AMD EPYC","precision":"fp32","implementation":"custom","runtime_ms":2.0749835624869206,"baseline_ms":0.9854710625134544,"baseline_fp32_ms":0.9854710625134544,"speedup":0.4749295755058138,"speedup_vs_fp32":0.4749295755058138,"tflops":0.016170938703622385,"gbps":0.44217410517717454,"ranked":true,"unranked_reason":null,"source":null,"script":"\"\"\"Problem 2 in C++, for the CPU device: a tile of B stays in cache while every row of A passes over it.\"\"\"\n\nimport torch\nimport torch.nn as nn\nfrom torch.utils.cpp_extension import load_inline\n\nsource = r\"\"\"\n#include <torch/extension.h>\n#include <algorithm>\n\nconstexpr int64_t TILE_K = 32;\nconstexpr int64_t TILE_N = 256;\n\ntorch::Tensor matmul_tiled(torch::Tensor A, torch::Tensor B) {\n    TORCH_CHECK(A.dim() == 2 && B.dim() == 2 && A.size(1) == B.size(0), \"A and B do not multiply\");\n    A = A.contiguous();\n    B = B.contiguous();\n    const int64_t M = A.size(0), K = A.size(1), N = B.size(1);\n    auto C = torch::zeros({M, N}, A.options());\n    const float* a = A.data_ptr<float>();\n    const float* b = B.data_ptr<float>();\n    float* c = C.data_ptr<float>();\n\n    for (int64_t k0 = 0; k0 < K; k0 += TILE_K) {\n        const int64_t k1 = std::min(k0 + TILE_K, K);\n        for (int64_t n0 = 0; n0 < N; n0 += TILE_N) {\n            const int64_t n1 = std::min(n0 + TILE_N, N);\n            for (int64_t m = 0; m < M; ++m) {\n                for (int64_t k = k0; k < k1; ++k) {\n                    const float scale = a[m * K + k];\n                    for (int64_t n = n0; n < n1; ++n) c[m * N + n] += scale * b[k * N + n];\n                }\n            }\n        }\n    }\n    return C;\n}\n\"\"\"\n\nextension = load_inline(\n    name=\"cpu_tiled\",\n    cpp_sources=source,\n    functions=[\"matmul_tiled\"],\n    extra_cflags=[\"-O3\"],\n)\n\n\nclass ModelNew(nn.Module):\n    def forward(self, A: torch.Tensor, B: torch.Tensor) -> torch.Tensor:\n        return extension.matmul_tiled(A, B)\n","timing":{"samples_ms":[2.413043,2.006437,2.423595,2.213579,2.797296,2.001606,2.248634,2.063066,2.028193,2.21726,2.037235,1.970362,2.088218,1.968003,2.074984,2.840039,1.990893],"calls_per_window":4,"median_ms":2.0749835624869206,"p10_ms":1.9826806624834603,"p90_ms":2.573075212488618,"output_copy_ms":0.019395999970583944,"disturbed":false},"baseline_timing":{"samples_ms":[1.265453,0.943874,0.724783,2.112319,0.996909,1.318652,1.022136,0.920556,0.950412,0.914524,0.974033,1.036438,0.831529,1.036769],"calls_per_window":4,"median_ms":0.9854710625134544,"p10_ms":0.8564272875091206,"p90_ms":1.3026923875273155,"output_copy_ms":0.028252999982214533,"disturbed":false},"accuracy":{"rms_error":4.1616189642554595e-07,"worst_error":2.2973667794827365e-06,"scatter":4.161572942648594e-07},"mismatch":null,"diagnostics":[],"builds":[{"name":"cpu_tiled","path":"fast","reason":"The thin headers cover it.","cached":true,"seconds":0.0016211309999789592,"kernels":[]}],"repairs":[],"stage_seconds":{"build":0.003,"setup":0.023,"load":0.0041,"calls":0.243,"checks":0.2378,"run":0.7128,"baseline":0.0003},"logs":{},"toolchain":{"python":"3.11.7","torch":"2.14.1+cu130","cxx":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","nvcc":"13.0.88"},"conditions":null,"rules_version":1}');
INSERT INTO public.results VALUES (4, 2, '2026-12-25 19:20:24.878125', 'correct', 0.9010376489710552, 0.008848207999903934, 0.5111751819999881, '{"verdict":"correct","message":"Correct in fp32: 0.7588 ms against 0.9855 ms for torch, a speedup of 1.3. Of that, 0.019 ms went into copying the output to the judge. Not ranked. A library did the product (torch.mm); no kernel of the script''s own ran.","problem":2,"size":"small","device":"cpu","hardware":"AMD EPYC","precision":"fp32","implementation":"library","runtime_ms":0.7587809375095844,"baseline_ms":0.9854710625134544,"baseline_fp32_ms":0.9854710625134544,"speedup":1.2987556932411821,"speedup_vs_fp32":1.2987556932411821,"tflops":0.0442215010173159,"gbps":1.2091816684422316,"ranked":false,"unranked_reason":"A library did the product (torch.mm); no kernel of the script''s own ran.","source":null,"script":"import torch  # mine\n\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, A, B):\n        return A @ B\n","timing":{"samples_ms":[0.640325,1.1202,0.871373,1.282795,1.166199,0.792959,0.627323,0.62421,1.003554,1.254898,0.637722,0.834649,0.649076,0.980636,0.647674,0.66715,0.989417,0.627123,0.724603,0.671468],"calls_per_window":4,"median_ms":0.7587809375095844,"p10_ms":0.6273027874996728,"p90_ms":1.1750686875316776,"output_copy_ms":0.018689999990328943,"disturbed":false},"baseline_timing":{"samples_ms":[1.265453,0.943874,0.724783,2.112319,0.996909,1.318652,1.022136,0.920556,0.950412,0.914524,0.974033,1.036438,0.831529,1.036769],"calls_per_window":4,"median_ms":0.9854710625134544,"p10_ms":0.8564272875091206,"p90_ms":1.3026923875273155,"output_copy_ms":0.028252999982214533,"disturbed":false},"accuracy":{"rms_error":2.44417323430587e-07,"worst_error":1.5867549094084708e-06,"scatter":2.444163153519021e-07},"mismatch":null,"diagnostics":[],"builds":[],"repairs":[],"stage_seconds":{"build":0.0003,"setup":0.0143,"load":0.0025,"calls":0.0867,"checks":0.2542,"run":0.506,"baseline":0.0003},"logs":{},"toolchain":{"python":"3.11.7","torch":"2.14.1+cu130","cxx":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","nvcc":"13.0.88"},"conditions":null,"rules_version":1}');
INSERT INTO public.results VALUES (5, 4, '2026-12-25 19:20:25.447206', 'correct', 1.3218000937538363, 0.016047974000002796, 0.516229032999945, '{"verdict":"correct","message":"Correct in fp32: 0.6649 ms against 0.9855 ms for torch, a speedup of 1.48. Of that, 0.018 ms went into copying the output to the judge. Not ranked. A library did the product (torch.mm); no kernel of the script''s own ran.","problem":2,"size":"small","device":"cpu","hardware":"AMD EPYC","precision":"fp32","implementation":"library","runtime_ms":0.6649348125407073,"baseline_ms":0.9854710625134544,"baseline_fp32_ms":0.9854710625134544,"speedup":1.4820566526634127,"speedup_vs_fp32":1.4820566526634127,"tflops":0.05046273915451794,"gbps":1.3798405237563502,"ranked":false,"unranked_reason":"A library did the product (torch.mm); no kernel of the script''s own ran.","source":null,"script":"import torch  # \n\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, A, B):\n        return A @ B\n","timing":{"samples_ms":[0.724693,0.774684,0.671045,0.738659,0.697334,0.671919,0.62432,0.640175,0.646008,0.631323,0.658825,0.631501,0.627731,0.691929,0.63088,0.824252,0.691862,0.651686,0.682464,0.868365,0.646775,0.643118],"calls_per_window":4,"median_ms":0.6649348125407073,"p10_ms":0.6309238875402912,"p90_ms":0.7710818125374886,"output_copy_ms":0.017818000003444467,"disturbed":false},"baseline_timing":{"samples_ms":[1.265453,0.943874,0.724783,2.112319,0.996909,1.318652,1.022136,0.920556,0.950412,0.914524,0.974033,1.036438,0.831529,1.036769],"calls_per_window":4,"median_ms":0.9854710625134544,"p10_ms":0.8564272875091206,"p90_ms":1.3026923875273155,"output_copy_ms":0.028252999982214533,"disturbed":false},"accuracy":{"rms_error":2.447457290053573e-07,"worst_error":1.5617114742026905e-06,"scatter":2.447287844480552e-07},"mismatch":null,"diagnostics":[],"builds":[],"repairs":[],"stage_seconds":{"build":0.0003,"setup":0.0132,"load":0.0019,"calls":0.0789,"checks":0.2594,"run":0.5023,"baseline":0.0029},"logs":{},"toolchain":{"python":"3.11.7","torch":"2.14.1+cu130","cxx":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","nvcc":"13.0.88"},"conditions":null,"rules_version":1}');
INSERT INTO public.results VALUES (6, 3, '2026-12-25 19:20:25.562538', 'wrong_answer', 1.983117797771115, 0.011886677999996209, 0.05465739900000699, '{"verdict":"wrong_answer","message":"Wrong on normal random inputs: output[108, 16] should be 0.0005527009 and is 1.000551. Wrong elements: 32,768 of 32,768 (100%). The rms error is 0.044 of the truth''s.","problem":2,"size":"small","device":"cpu","hardware":"AMD EPYC","precision":null,"implementation":null,"runtime_ms":null,"baseline_ms":null,"baseline_fp32_ms":null,"speedup":null,"speedup_vs_fp32":null,"tflops":null,"gbps":null,"ranked":false,"unranked_reason":"The verdict is wrong_answer.","source":null,"script":"import torch  # café →\n\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, A, B):\n        return A @ B + 1\n","timing":null,"baseline_timing":null,"accuracy":null,"mismatch":{"trial":"normal","index":[108,16],"expected":0.0005527008608243733,"got":1.0005512237548828,"wrong_share":1.0,"heatmap":[[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0]]},"diagnostics":[],"builds":[],"repairs":[],"stage_seconds":{"build":0.0003,"setup":0.0099,"load":0.0036,"run":0.0492,"baseline":0.0002},"logs":{},"toolchain":{"python":"3.11.7","torch":"2.14.1+cu130","cxx":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","nvcc":"13.0.88"},"conditions":null,"rules_version":1}');
INSERT INTO public.results VALUES (7, 3, '2026-12-25 19:20:27.878952', 'wrong_answer', 1.08896619287043, 0.015407401999937065, 0.10386739099999431, '{"verdict":"wrong_answer","message":"Wrong on normal random inputs: output[45, 191] should be 0.0001959998 and is 1.000192. Wrong elements: 32,768 of 32,768 (100%). The rms error is 0.044 of the truth''s.","problem":2,"size":"small","device":"cpu","hardware":"AMD EPYC","precision":null,"implementation":null,"runtime_ms":null,"baseline_ms":null,"baseline_fp32_ms":null,"speedup":null,"speedup_vs_fp32":null,"tflops":null,"gbps":null,"ranked":false,"unranked_reason":"The verdict is wrong_answer.","source":null,"script":"import torch  # café →\n\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, A, B):\n        return A @ B + 1\n","timing":null,"baseline_timing":null,"accuracy":null,"mismatch":{"trial":"normal","index":[45,191],"expected":0.00019599980201956413,"got":1.0001921653747559,"wrong_share":1.0,"heatmap":[[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0]]},"diagnostics":[],"builds":[],"repairs":[],"stage_seconds":{"build":0.0003,"setup":0.0135,"load":0.0087,"run":0.0834,"baseline":0.0054},"logs":{},"toolchain":{"python":"3.11.7","torch":"2.14.1+cu130","cxx":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","nvcc":"13.0.88"},"conditions":null,"rules_version":1}');
INSERT INTO public.sources VALUES ('10ea791d107eabde5a5f810801ce695c753fc1fd1451efc2114a77aabf423251', '\x22222250726f626c656d203220696e20432b2b2c20666f722074686520435055206465766963653a20612074696c65206f66204220737461797320696e206361636865207768696c6520657665727920726f77206f66204120706173736573206f7665722069742e2222220a0a696d706f727420746f7263680a696d706f727420746f7263682e6e6e206173206e6e0a66726f6d20746f7263682e7574696c732e6370705f657874656e73696f6e20696d706f7274206c6f61645f696e6c696e650a0a736f75726365203d20722222220a23696e636c756465203c746f7263682f657874656e73696f6e2e683e0a23696e636c756465203c616c676f726974686d3e0a0a636f6e73746578707220696e7436345f742054494c455f4b203d2033323b0a636f6e73746578707220696e7436345f742054494c455f4e203d203235363b0a0a746f7263683a3a54656e736f72206d61746d756c5f74696c656428746f7263683a3a54656e736f7220412c20746f7263683a3a54656e736f72204229207b0a20202020544f5243485f434845434b28412e64696d2829203d3d203220262620422e64696d2829203d3d203220262620412e73697a65283129203d3d20422e73697a652830292c20224120616e64204220646f206e6f74206d756c7469706c7922293b0a2020202041203d20412e636f6e746967756f757328293b0a2020202042203d20422e636f6e746967756f757328293b0a20202020636f6e737420696e7436345f74204d203d20412e73697a652830292c204b203d20412e73697a652831292c204e203d20422e73697a652831293b0a202020206175746f2043203d20746f7263683a3a7a65726f73287b4d2c204e7d2c20412e6f7074696f6e732829293b0a20202020636f6e737420666c6f61742a2061203d20412e646174615f7074723c666c6f61743e28293b0a20202020636f6e737420666c6f61742a2062203d20422e646174615f7074723c666c6f61743e28293b0a20202020666c6f61742a2063203d20432e646174615f7074723c666c6f61743e28293b0a0a20202020666f722028696e7436345f74206b30203d20303b206b30203c204b3b206b30202b3d2054494c455f4b29207b0a2020202020202020636f6e737420696e7436345f74206b31203d207374643a3a6d696e286b30202b2054494c455f4b2c204b293b0a2020202020202020666f722028696e7436345f74206e30203d20303b206e30203c204e3b206e30202b3d2054494c455f4e29207b0a202020202020202020202020636f6e737420696e7436345f74206e31203d207374643a3a6d696e286e30202b2054494c455f4e2c204e293b0a202020202020202020202020666f722028696e7436345f74206d203d20303b206d203c204d3b202b2b6d29207b0a20202020202020202020202020202020666f722028696e7436345f74206b203d206b303b206b203c206b313b202b2b6b29207b0a2020202020202020202020202020202020202020636f6e737420666c6f6174207363616c65203d20615b6d202a204b202b206b5d3b0a2020202020202020202020202020202020202020666f722028696e7436345f74206e203d206e303b206e203c206e313b202b2b6e2920635b6d202a204e202b206e5d202b3d207363616c65202a20625b6b202a204e202b206e5d3b0a202020202020202020202020202020207d0a2020202020202020202020207d0a20202020202020207d0a202020207d0a2020202072657475726e20433b0a7d0a2222220a0a657874656e73696f6e203d206c6f61645f696e6c696e65280a202020206e616d653d226370755f74696c6564222c0a202020206370705f736f75726365733d736f757263652c0a2020202066756e6374696f6e733d5b226d61746d756c5f74696c6564225d2c0a2020202065787472615f63666c6167733d5b222d4f33225d2c0a290a0a0a636c617373204d6f64656c4e6577286e6e2e4d6f64756c65293a0a2020202064656620666f72776172642873656c662c20413a20746f7263682e54656e736f722c20423a20746f7263682e54656e736f7229202d3e20746f7263682e54656e736f723a0a202020202020202072657475726e20657874656e73696f6e2e6d61746d756c5f74696c656428412c2042290a');
INSERT INTO public.sources VALUES ('2abb31443fdd8f0989f039042418559189e1302d7d470bc990d76a8d6322d9ac', '\x696d706f727420746f726368202023206d696e650a0a0a636c617373204d6f64656c4e657728746f7263682e6e6e2e4d6f64756c65293a0a2020202064656620666f72776172642873656c662c20412c2042293a0a202020202020202072657475726e2041204020420a');
INSERT INTO public.sources VALUES ('7672b9ffd7906cba83733e041f27718e7119db862a69fc2a9b078f5238854a89', '\x696d706f727420746f72636820202320636166c3a920e286920a0a0a636c617373204d6f64656c4e657728746f7263682e6e6e2e4d6f64756c65293a0a2020202064656620666f72776172642873656c662c20412c2042293a0a202020202020202072657475726e204120402042202b20310a');
INSERT INTO public.sources VALUES ('17b257daa62743b297c728b359e06743da8b07670f6f2fe1dd5331b77b5e8c96', '\x696d706f727420746f726368202023200a0a0a636c617373204d6f64656c4e657728746f7263682e6e6e2e4d6f64756c65293a0a2020202064656620666f72776172642873656c662c20412c2042293a0a202020202020202072657475726e204120404020420a');
INSERT INTO public.sources VALUES ('837f8f5d18bd468571e5cb3cfcba9be631cf1eef1e08c59fade5897d0780ac1c', '\x4e6f20636f64652e');
INSERT INTO public.sources VALUES ('e1d07d8565a06b440112cd5ee5da359829b80b40834e63b39263abba632b9c67', '\x696d706f727420746f726368202023200a0a0a636c617373204d6f64656c4e657728746f7263682e6e6e2e4d6f64756c65293a0a2020202064656620666f72776172642873656c662c20412c2042293a0a202020202020202072657475726e2041204020420a');
INSERT INTO public.sources VALUES ('3cc0862dc19d2c846e33860a6e4ef652ef69b0517285a86f12bfe80d293716d1', '\x66726f6d20746f7263682e7574696c732e6370705f657874656e73696f6e20696d706f7274206c6f61645f696e6c696e650a0a7472793a0a202020206c6f61645f696e6c696e65286e616d653d2262726f6b656e222c206370705f736f75726365733d22696e742072756e2829207b2072657475726e206d697373696e673b207d222c2066756e6374696f6e733d5b2272756e225d290a65786365707420457863657074696f6e3a0a20202020706173730a696d706f727420746f726368202023200a0a0a636c617373204d6f64656c4e657728746f7263682e6e6e2e4d6f64756c65293a0a2020202064656620666f72776172642873656c662c20412c2042293a0a202020202020202072657475726e2041204020420a');
INSERT INTO public.sources VALUES ('96f3f92f1b420e5e73d6c0ac045d2e0a35d2a02d43ebc7d4c143a6a6789e3952', '\x696d706f727420746f726368202023207175657565640a0a0a636c617373204d6f64656c4e657728746f7263682e6e6e2e4d6f64756c65293a0a2020202064656620666f72776172642873656c662c20412c2042293a0a202020202020202072657475726e2041204020420a');
INSERT INTO public.submissions VALUES (6, '1a4a487b451fc4e6', 'done', '2026-12-25 19:20:23.567344', '2026-12-25 19:20:23.692589', 'ada', 'm', '8940498e', false, '837f8f5d18bd468571e5cb3cfcba9be631cf1eef1e08c59fade5897d0780ac1c', 2, 'small', NULL, 'tf32', false, 10, NULL, '13c190b9c4a4da20', 2, 2, 1, NULL, 1, 'invalid', 'No script that defines ModelNew was found.', NULL, NULL, NULL, NULL, NULL, NULL, false, 1);
INSERT INTO public.submissions VALUES (7, '01ddcd67ad3fb830', 'done', '2026-12-25 19:20:23.567346', '2026-12-25 19:20:23.757285', 'ada', 'm', '8940498e', false, '17b257daa62743b297c728b359e06743da8b07670f6f2fe1dd5331b77b5e8c96', 6, 'small', NULL, 'tf32', false, 10, NULL, '13c190b9c4a4da20', 3, 0, 2, NULL, 2, 'compile_error', 'Line 6: SyntaxError: invalid syntax', NULL, NULL, NULL, NULL, NULL, NULL, false, 1);
INSERT INTO public.submissions VALUES (1, '882fb9a1ab7072f5', 'done', '2026-12-25 19:20:23.282828', '2026-12-25 19:20:24.316241', 'anonymous', NULL, NULL, false, '10ea791d107eabde5a5f810801ce695c753fc1fd1451efc2114a77aabf423251', 2, 'small', NULL, 'tf32', false, 10, NULL, NULL, NULL, NULL, NULL, NULL, 3, 'correct', 'Correct in fp32: 2.075 ms against 0.9855 ms for torch, a speedup of 0.475. Of that, 0.019 ms went into copying the output to the judge.', 'AMD EPYC', 'fp32', 'custom', 2.0749835624869206, 0.4749295755058138, 0.4749295755058138, true, 1);
INSERT INTO public.submissions VALUES (2, '9605501dd28f35be', 'done', '2026-12-25 19:20:23.445797', '2026-12-25 19:20:24.879014', 'ada', NULL, '8940498e', true, '2abb31443fdd8f0989f039042418559189e1302d7d470bc990d76a8d6322d9ac', 2, 'small', NULL, 'tf32', false, 10, NULL, NULL, NULL, NULL, NULL, NULL, 4, 'correct', 'Correct in fp32: 0.7588 ms against 0.9855 ms for torch, a speedup of 1.3. Of that, 0.019 ms went into copying the output to the judge. Not ranked. A library did the product (torch.mm); no kernel of the script''s own ran.', 'AMD EPYC', 'fp32', 'library', 0.7587809375095844, 1.2987556932411821, 1.2987556932411821, false, 1);
INSERT INTO public.submissions VALUES (4, '90ad19a39751a31a', 'done', '2026-12-25 19:20:23.567337', '2026-12-25 19:20:25.449613', 'ada', 'm', '8940498e', false, 'e1d07d8565a06b440112cd5ee5da359829b80b40834e63b39263abba632b9c67', 2, 'small', NULL, 'tf32', false, 10, NULL, '13c190b9c4a4da20', 0, 0, 3, NULL, 5, 'correct', 'Correct in fp32: 0.6649 ms against 0.9855 ms for torch, a speedup of 1.48. Of that, 0.018 ms went into copying the output to the judge. Not ranked. A library did the product (torch.mm); no kernel of the script''s own ran.', 'AMD EPYC', 'fp32', 'library', 0.6649348125407073, 1.4820566526634127, 1.4820566526634127, false, 1);
INSERT INTO public.submissions VALUES (5, '6d470148be11dff4', 'done', '2026-12-25 19:20:23.567343', '2026-12-25 19:20:25.449613', 'ada', 'm', '8940498e', false, 'e1d07d8565a06b440112cd5ee5da359829b80b40834e63b39263abba632b9c67', 2, 'small', NULL, 'tf32', false, 10, NULL, '13c190b9c4a4da20', 1, 1, 4, '90ad19a39751a31a', 5, 'correct', 'Correct in fp32: 0.6649 ms against 0.9855 ms for torch, a speedup of 1.48. Of that, 0.018 ms went into copying the output to the judge. Not ranked. A library did the product (torch.mm); no kernel of the script''s own ran.', 'AMD EPYC', 'fp32', 'library', 0.6649348125407073, 1.4820566526634127, 1.4820566526634127, false, 1);
INSERT INTO public.submissions VALUES (3, 'daea1bb05277f7da', 'done', '2026-12-25 19:20:23.502014', '2026-12-25 19:20:27.879739', 'ada', 'modèle', '8940498e', false, '7672b9ffd7906cba83733e041f27718e7119db862a69fc2a9b078f5238854a89', 2, 'small', NULL, 'tf32', false, 10, NULL, NULL, NULL, NULL, NULL, NULL, 7, 'wrong_answer', 'Wrong on normal random inputs: output[45, 191] should be 0.0001959998 and is 1.000192. Wrong elements: 32,768 of 32,768 (100%). The rms error is 0.044 of the truth''s.', 'AMD EPYC', NULL, NULL, NULL, NULL, NULL, false, 1);
INSERT INTO public.submissions VALUES (8, '41734c92709ded7a', 'queued', '2026-12-25 19:20:31.394529', NULL, 'anonymous', NULL, NULL, false, '3cc0862dc19d2c846e33860a6e4ef652ef69b0517285a86f12bfe80d293716d1', 2, 'small', NULL, 'tf32', false, 10, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL);
INSERT INTO public.submissions VALUES (9, 'd75758b5423e4c63', 'queued', '2026-12-25 19:20:34.595508', NULL, 'anonymous', NULL, NULL, false, '96f3f92f1b420e5e73d6c0ac045d2e0a35d2a02d43ebc7d4c143a6a6789e3952', 2, 'small', NULL, 'tf32', false, 10, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL);
SELECT pg_catalog.setval('public.board_leagues_id_seq', 1, true);
SELECT pg_catalog.setval('public.results_id_seq', 7, true);
SELECT pg_catalog.setval('public.submissions_seq_seq', 9, true);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT pk_api_keys PRIMARY KEY (id);
ALTER TABLE ONLY public.batches
    ADD CONSTRAINT pk_batches PRIMARY KEY (id);
ALTER TABLE ONLY public.board_entries
    ADD CONSTRAINT pk_board_entries PRIMARY KEY (seq);
ALTER TABLE ONLY public.board_leagues
    ADD CONSTRAINT pk_board_leagues PRIMARY KEY (id);
ALTER TABLE ONLY public.board_standings
    ADD CONSTRAINT pk_board_standings PRIMARY KEY (league_id, kind, name);
ALTER TABLE ONLY public.bundles
    ADD CONSTRAINT pk_bundles PRIMARY KEY (submission_seq);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT pk_jobs PRIMARY KEY (submission_seq);
ALTER TABLE ONLY public.receipts
    ADD CONSTRAINT pk_receipts PRIMARY KEY (token);
ALTER TABLE ONLY public.results
    ADD CONSTRAINT pk_results PRIMARY KEY (id);
ALTER TABLE ONLY public.sources
    ADD CONSTRAINT pk_sources PRIMARY KEY (digest);
ALTER TABLE ONLY public.submissions
    ADD CONSTRAINT pk_submissions PRIMARY KEY (seq);
ALTER TABLE ONLY public.workers
    ADD CONSTRAINT pk_workers PRIMARY KEY (id);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT uq_api_keys_digest UNIQUE (digest);
ALTER TABLE ONLY public.board_leagues
    ADD CONSTRAINT uq_board_leagues_hardware_size_precision_rules_version UNIQUE (hardware, size, "precision", rules_version);
ALTER TABLE ONLY public.submissions
    ADD CONSTRAINT uq_submissions_id UNIQUE (id);
CREATE INDEX ix_board_entries_author ON public.board_entries USING btree (league_id, is_best, ranked, author, problem, model);
CREATE INDEX ix_board_entries_board ON public.board_entries USING btree (league_id, is_best, ranked, problem, runtime_ms, seq);
CREATE INDEX ix_board_entries_model ON public.board_entries USING btree (league_id, is_best, ranked, model, problem);
CREATE INDEX ix_board_entries_records ON public.board_entries USING btree (league_id, problem, is_record, seq);
CREATE INDEX ix_board_standings_order ON public.board_standings USING btree (league_id, kind, solved, geomean_speedup);
CREATE INDEX ix_jobs_key_id ON public.jobs USING btree (key_id);
CREATE INDEX ix_jobs_lane_turn ON public.jobs USING btree (lane, turn);
CREATE INDEX ix_jobs_lease_until ON public.jobs USING btree (lease_until);
CREATE INDEX ix_jobs_stage_turn_submission_seq ON public.jobs USING btree (stage, turn, submission_seq);
CREATE INDEX ix_results_metrics ON public.results USING btree (verdict, queue_seconds, build_seconds, run_seconds);
CREATE INDEX ix_results_submission_seq ON public.results USING btree (submission_seq);
CREATE INDEX ix_submissions_author_seq ON public.submissions USING btree (author, seq);
CREATE INDEX ix_submissions_batch_id_batch_index ON public.submissions USING btree (batch_id, batch_index);
CREATE INDEX ix_submissions_batch_id_done_rank ON public.submissions USING btree (batch_id, done_rank);
CREATE INDEX ix_submissions_model_seq ON public.submissions USING btree (model, seq);
CREATE INDEX ix_submissions_problem_seq ON public.submissions USING btree (problem, seq);
CREATE INDEX ix_submissions_status_seq ON public.submissions USING btree (status, seq);
CREATE INDEX ix_submissions_twin_of ON public.submissions USING btree (twin_of);
CREATE INDEX ix_submissions_verdict_seq ON public.submissions USING btree (verdict, seq);
ALTER TABLE ONLY public.batches
    ADD CONSTRAINT fk_batches_key_id FOREIGN KEY (key_id) REFERENCES public.api_keys(id);
ALTER TABLE ONLY public.board_entries
    ADD CONSTRAINT fk_board_entries_league_id FOREIGN KEY (league_id) REFERENCES public.board_leagues(id);
ALTER TABLE ONLY public.board_entries
    ADD CONSTRAINT fk_board_entries_seq FOREIGN KEY (seq) REFERENCES public.submissions(seq);
ALTER TABLE ONLY public.board_standings
    ADD CONSTRAINT fk_board_standings_league_id FOREIGN KEY (league_id) REFERENCES public.board_leagues(id);
ALTER TABLE ONLY public.bundles
    ADD CONSTRAINT fk_bundles_submission_seq FOREIGN KEY (submission_seq) REFERENCES public.jobs(submission_seq) ON DELETE CASCADE;
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT fk_jobs_submission_seq FOREIGN KEY (submission_seq) REFERENCES public.submissions(seq);
ALTER TABLE ONLY public.results
    ADD CONSTRAINT fk_results_submission_seq FOREIGN KEY (submission_seq) REFERENCES public.submissions(seq);
ALTER TABLE ONLY public.submissions
    ADD CONSTRAINT fk_submissions_batch_id FOREIGN KEY (batch_id) REFERENCES public.batches(id);
ALTER TABLE ONLY public.submissions
    ADD CONSTRAINT fk_submissions_key_id FOREIGN KEY (key_id) REFERENCES public.api_keys(id);
ALTER TABLE ONLY public.submissions
    ADD CONSTRAINT fk_submissions_source_digest FOREIGN KEY (source_digest) REFERENCES public.sources(digest);
