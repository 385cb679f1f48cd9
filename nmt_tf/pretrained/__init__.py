"""Importing pretrained models, and preparing them for fine-tuning."""
