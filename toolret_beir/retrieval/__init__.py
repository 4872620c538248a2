"""Search and reranking, shared by mining and evaluation."""
